import argparse

import numpy as np
import pytest
import torch

import pt2pc_ray as pt
from tests.plain import pt2pc as plain
from tests.support.here import train_here
from tests.support.reference import reference, relative, seeded_weights


def test_a_pt2pc_checkpoint_reproduces_the_vectors_and_fine_tunes(cli, chairs, tmp_path):
    vectors = np.load(reference("conformance/pt2pc.npz"))
    generator = seeded_weights("pt2pc_generator") | {"base_pc": torch.tensor(vectors["base_pc"])}
    optimiser = torch.optim.Adam([torch.zeros(1, requires_grad=True)]).state_dict()
    content = {
        "generator_state_dict": generator,
        "discriminator_state_dict": seeded_weights("pt2pc_critic"),
        "optimizer_g": optimiser,
    }
    torch.save(content, file := tmp_path / "epoch_1.ckpt", _use_new_zipfile_serialization=False)
    with pytest.raises(SystemExit, match=r"has 82 labels.*trained with 57"):
        cli("import", file, "--out", tmp_path / "run", "--labels", reference("data/part_semantics/Table.txt"))
    cli("import", file, "--out", tmp_path / "run", "--labels", reference("data/part_semantics/Chair.txt"))
    tree = pt.PartTree.load(reference("data/pt2pc_samples/data-7.gt.json"))
    assert (
        relative(pt.load(tmp_path / "run").generate(tree, z=vectors["data-7/z"]).parts, vectors["data-7/points"]) < 1e-5
    )
    tuned = pt.load(
        train_here(
            chairs, tmp_path / "tuned", start_from=tmp_path / "run", steps=1, n_critic=1, rate=1e-6, batch_size=1
        )
    )
    assert 0 < relative(tuned.generate(tree, z=vectors["data-7/z"]).parts, vectors["data-7/points"]) < 0.05
    assert tuned.manifest.data.fingerprints is None


def test_pdgn_and_the_pointnet_import(cli, tmp_path):
    def parallel(name):
        return {f"module.{key}": value for key, value in seeded_weights(name).items()}

    torch.save({"G_model": parallel("pdgn_generator"), "G_epoch": 3}, tmp_path / "600_chair_G.pth")
    torch.save({f"D_model{n}": parallel(f"pdgn_discriminator_{n}") for n in range(1, 5)}, tmp_path / "600_chair_D.pth")
    torch.save(seeded_weights("fpd_pointnet"), tmp_path / "model.t7")
    cli("import", tmp_path / "600_chair_G.pth", "--out", tmp_path / "pdgn")
    cli("import", tmp_path / "model.t7", "--out", tmp_path / "pointnet")
    vectors = np.load(reference("conformance/pdgn.npz"))
    assert (
        relative(pt.load(tmp_path / "pdgn").generate(z=vectors["z"], points=256).points, vectors["eval/points_256"])
        < 1e-3
    )
    assert pt.load(tmp_path / "pointnet").network.sizes.encoder[-1] == 1024


def spoiled(change):
    state = plain.Generator(3, torch.rand(1000, 3)).state_dict()
    change(state)
    return {"generator_state_dict": state}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: {"generator_state_dict": {}, "args": argparse.Namespace()}, "Python objects"),
        (lambda: {"something": torch.zeros(1)}, "not a PT2PC|only for PT2PC"),
        (lambda: spoiled(lambda state: state.pop("base_pc")), "no tensor for 'base_pc'"),
        (
            lambda: spoiled(lambda state: state.update({"mlp2.weight": torch.zeros(4, 4)})),
            r"'mlp2.weight' has the shape \[4, 4\]",
        ),
        (lambda: spoiled(lambda state: state["mlp2.bias"].fill_(torch.nan)), "NaN"),
    ],
)
def test_wrong_checkpoints_say_what_is_wrong(content, message, cli, tmp_path):
    torch.save(content(), tmp_path / "a.ckpt")
    (tmp_path / "labels.txt").write_text("1 chair subcomponents\n2 chair/leg leaf\n")
    with pytest.raises(SystemExit, match=message):
        cli("import", tmp_path / "a.ckpt", "--out", tmp_path / "run", "--labels", tmp_path / "labels.txt")
    assert not (tmp_path / "run").exists()
