import json
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image

import pt2pc_ray as pt
from pt2pc_ray.render.colours import label_colour, node_names
from tests.support.here import TINY, train_here

TYPED = "chair(seat_single_surface, leg*4, back_surface_vertical_bar*3)"


@pytest.fixture(scope="module")
def model(run):
    return pt.load(run)


def test_the_promised_arrays(model):
    shapes = model.generate(TYPED, n=3, seed=1)
    assert (shapes.parts.shape, shapes.points.shape, shapes.labels.shape) == ((3, 8, 1000, 3), (3, 2048, 3), (3, 2048))
    assert [path.rsplit("/")[-1] for path in shapes.tree.leaf_paths] == ["seat_single_surface"] + ["leg"] * 4 + [
        "back_surface_vertical_bar"
    ] * 3
    index = pt.ops.farthest_points(shapes.parts[2].reshape(-1, 3), 2048)
    np.testing.assert_array_equal(shapes.points[2], shapes.parts[2].reshape(-1, 3)[index])
    np.testing.assert_array_equal(shapes.labels[2], index // 1000)
    assert shapes._repr_png_().startswith(b"\x89PNG")


def test_a_shape_depends_on_its_seed_and_index_alone(model):
    few, many = model.generate(TYPED, n=2, seed=5).parts, model.generate(TYPED, n=9, seed=5).parts
    np.testing.assert_allclose(few, many[:2], atol=1e-5)
    assert not np.allclose(few, model.generate(TYPED, n=2, seed=6).parts, atol=1e-3)


def test_leaves_come_in_the_order_given(model):
    a, b = (
        model.generate(text, n=1).parts[0]
        for text in ("chair(seat_single_surface, leg*2)", "chair(leg*2, seat_single_surface)")
    )
    np.testing.assert_allclose(a, b[[2, 0, 1]], atol=1e-5)


def test_any_point_count_has_distinct_points(model):
    for count in (7, 6000):
        assert len(np.unique(model.generate("chair(leg*2)", n=1, points=count).points[0], axis=0)) == count


def test_generating_never_imports_ray(run, tmp_path):
    script = "import sys; from pt2pc_ray.cli import main; main(sys.argv[1:]); assert 'ray' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, "generate", str(run), "--out", tmp_path], check=True)
    arrays, trees = np.load(tmp_path / "shapes.npz"), (tmp_path / "trees.txt").read_text().splitlines()
    assert np.isfinite(arrays["parts"][..., 0, 0]).sum(1).tolist() == [
        pt.PartTree.parse(text).leaf_count for text in trees
    ]


def test_a_streamed_archive_is_what_python_gives(cli, run, model, tmp_path):
    output = cli("generate", run, "--tree", "chair(leg*3)", "-n", 70, "--seed", 2, "--out", tmp_path)
    assert "Tree: chair(chair_base(regular_leg_base(leg*3)))" in output and "no training shape has" in output
    arrays = np.load(tmp_path / "shapes.npz")
    np.testing.assert_allclose(arrays["parts"], model.generate("chair(leg*3)", n=70, seed=2).parts, atol=1e-5)
    assert arrays["labels"].shape == (70, 2048) and np.asarray(Image.open(tmp_path / "sheet.png")).std() > 5
    with pytest.raises(SystemExit, match="holds other shapes"):
        cli("generate", run, "--tree", "chair(leg*4)", "--out", tmp_path)


def test_trimesh_reads_a_ply_with_colours_and_leaves(cli, run, model, tmp_path):
    cli("generate", run, "--tree", TYPED, "-n", 1, "--format", "ply", "--out", tmp_path)
    cloud, shapes = trimesh.load(tmp_path / "shape_00000.ply"), model.generate(TYPED, n=1)
    np.testing.assert_array_equal(cloud.vertices, shapes.points[0])
    np.testing.assert_array_equal(cloud.metadata["_ply_raw"]["vertex"]["data"]["leaf"], shapes.labels[0])
    assert cloud.colors[:, :3].tolist() == [
        list(label_colour(shapes.tree.leaf_paths[leaf])) for leaf in shapes.labels[0]
    ]


@pytest.mark.parametrize("format", ["obj", "glb"])
def test_trimesh_reads_a_closed_outward_coloured_mesh_a_part(format, cli, run, model, tmp_path):
    cli("generate", run, "--tree", TYPED, "-n", 1, "--format", format, "--out", tmp_path)
    scene, shapes = trimesh.load_scene(tmp_path / f"shape_00000.{format}", process=False), model.generate(TYPED, n=1)
    names, nodes = node_names(shapes.tree), shapes.tree.nodes
    assert set(scene.geometry) == {name for name, node in zip(names, nodes) if not node.tree.children}
    for name, node in zip(names, nodes):
        if format == "glb" and node.parent >= 0:
            assert scene.graph.transforms.parents[name] == names[node.parent]
        if mesh := scene.geometry.get(name):
            assert mesh.is_watertight and mesh.is_winding_consistent and mesh.volume > 0
            assert pt.ops.chamfer(mesh.vertices, shapes.parts[0, node.first_leaf]) < 0.01
            assert np.argmax(mesh.visual.material.main_color[:3]) == np.argmax(label_colour(node.path))


def test_edits_leave_every_other_part_exactly(model):
    shapes, donor = model.generate(TYPED, n=2), model.generate(TYPED, n=2, seed=7)
    for edited, changed in (
        (model.resample(shapes, "Chair Back", 1), [5, 6, 7]),
        (grafted := model.graft(shapes, "leg.1", 7), [2]),
    ):
        assert np.flatnonzero((edited.parts != shapes.parts).any((0, 2, 3))).tolist() == changed
    np.testing.assert_array_equal(grafted.parts[:, 2], donor.parts[:, 2])
    np.testing.assert_allclose(model.meshes(grafted)[0].vertices[2], model.meshes(donor)[0].vertices[2], atol=1e-6)
    with pytest.raises(pt.InputError, match="Did you mean 'leg'"):
        model.resample(shapes, "legs")


def test_the_edit_command_starts_with_the_original(cli, run, model, tmp_path):
    cli("edit", run, "--tree", TYPED, "--subtree", "chair_base", "--index", 2, "-n", 3, "--out", tmp_path)
    parts = np.load(tmp_path / "shapes.npz")["parts"]
    np.testing.assert_allclose(parts[0], model.generate(TYPED, n=3).parts[2], atol=1e-5)
    assert (parts[1:, [0, 5, 6, 7]] == parts[0, [0, 5, 6, 7]]).all() and len(np.unique(parts[:, 1], axis=0)) == 4


def test_an_interpolation_runs_from_one_seed_to_the_other(model):
    ends = [model.generate(TYPED, n=1, seed=seed).parts[0] for seed in (3, 4)]
    np.testing.assert_allclose(model.interpolate(TYPED, 3, 4, 5).parts[[0, -1]], ends, atol=1e-5)


def test_figures(cli, chairs, run, tmp_path):
    pdgn = train_here(chairs, tmp_path / "pdgn", model="pdgn", steps=2, batch_size=2)
    for kind, source, options, size in [
        ("grid", run, ["--tree", TYPED, "chair(leg*4)"], (850, 400)),
        ("strip", run, [], (600, 200)),
        ("resolutions", pdgn, [], (800, 600)),
    ]:
        cli("figure", kind, source, *options, "-n", 3, "--out", tmp_path / f"{kind}.png")
        assert Image.open(tmp_path / f"{kind}.png").size == size


def test_models_without_parts(cli, chairs, tmp_path):
    pdgn = pt.load(train_here(chairs, tmp_path / "pdgn", model="pdgn", steps=2, batch_size=2))
    z = pdgn.noise(5, 0)
    np.testing.assert_array_equal(pdgn.generate(z=z).points, [pdgn.generate(z=row).points[0] for row in z])
    assert [pdgn.generate(n=1, points=n).points.shape[1] for n in (64, 100, 256)] == [64, 100, 256]
    with pytest.raises(pt.InputError, match="takes no tree"):
        pdgn.generate(TYPED)
    whole = train_here(chairs, tmp_path / "whole", model="b-whole", steps=2, **TINY)
    cli("generate", whole, "--tree", TYPED, "--out", tmp_path / "out")
    assert np.load(tmp_path / "out" / "shapes.npz").files == ["points"]
    with pytest.raises(SystemExit, match="can't make meshes"):
        cli("generate", whole, "--format", "glb", "--out", tmp_path / "meshes")


def test_a_segmented_cloud_becomes_a_condition(cli, chairs, model, scorers, tmp_path):
    points = chairs.shapes("test")[0].points
    np.savetxt(tmp_path / "scan.xyz", points * 1000 + 50)
    tree = pt.PartTree.parse(cli("segment", scorers["hierinsseg"], tmp_path / "scan.xyz", "--out", tmp_path / "out"))
    assert (
        tree == pt.load(scorers["hierinsseg"]).segment(points).tree == pt.PartTree.load(tmp_path / "out" / "tree.json")
    )
    labels = np.load(tmp_path / "out" / "labels.npy")
    assert labels.shape == (2048,) and labels.max() < tree.leaf_count == model.generate(tree, n=1).parts.shape[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tree", json.dumps({"label": "chair", "children": [{"label": "chair_bak"}]})], "Did you mean 'chair_back'"),
        (["--tree", "chair(leg*11)"], "11 children"),
        (["--tree", '{"label": '], "broken JSON"),
        (["-n", 10**9], "from 1 to 1,000,000"),
        (["--points", 0], "from 1 to 100,000"),
        (["--seed=-1"], "0 or more"),
    ],
)
def test_bad_requests_write_nothing(options, message, cli, run, tmp_path):
    with pytest.raises(SystemExit, match=message):
        cli("generate", run, *options, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
