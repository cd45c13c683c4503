"""The product against the authors' outputs, and against the plain twin."""

import numpy as np
import pytest
import torch

from pt2pc_ray import PartTree
from pt2pc_ray.config.presets import resolve
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.data.shape import Shape
from pt2pc_ray.models.pointnet import PointNet
from pt2pc_ray.models.pt2pc import take_points, whole_index
from pt2pc_ray.ops.cpu.farthest import farthest
from pt2pc_ray.runs import released
from pt2pc_ray.training.batch import Batch
from pt2pc_ray.training.tree_gan import Pt2pc
from pt2pc_ray.trees.labels import read_label_list
from tests.plain import pt2pc as plain
from tests.support.reference import reference, relative, sample_clouds, seeded_weights

CASES = {"data-3": "data-3.gt.json", "data-7": "data-7.gt.json", "manual": "manual-pt-Chair-sample.json"}


def pair(labels, generator_state=None, critic_state=None, dtype=torch.float64):
    """The product's objective and the twin's two networks, with the same weights."""
    torch.manual_seed(0)
    ours = Pt2pc(resolve({"preset": "paper", "recipe": "paper"}), DataFacts(labels=labels))
    generator, critic = plain.Generator(len(labels) + 1, ours.network.cube.clone()), plain.Critic(len(labels) + 1)
    if generator_state:
        generator.load_state_dict(generator_state)
        critic.load_state_dict(critic_state)
    released.load_released(ours.network, generator.state_dict(), released.GENERATOR, "twin")
    released.load_released(ours.critic, critic.state_dict(), released.CRITIC, "twin")
    return ours.to(dtype), generator.to(dtype), critic.to(dtype)


def conformance_case(name, dtype):
    vectors, labels = (
        np.load(reference("conformance/pt2pc.npz")),
        read_label_list(reference("data/part_semantics/Chair.txt")),
    )
    state = seeded_weights("pt2pc_generator") | {"base_pc": torch.tensor(vectors["base_pc"]).float().view(-1, 3)}
    case = {key.split("/", 1)[1]: torch.tensor(vectors[key]) for key in vectors if key.startswith(f"{name}/")}
    tree = PartTree.load(reference(f"data/pt2pc_samples/{CASES[name]}"))
    return case, tree, plain.Template(tree, labels, dtype), *pair(labels, state, seeded_weights("pt2pc_critic"), dtype)


@pytest.mark.parametrize("name", CASES)
@torch.no_grad()
def test_both_generators_match_the_authors(name):
    case, tree, template, ours, generator, _ = conformance_case(name, torch.float32)
    assert relative(ours.network.sample([tree] * 2, case["z"].float()), case["points"]) < 1e-5
    assert relative(generator(template, case["z"].float()), case["points"]) < 1e-5


def first_layer_gradients(case):
    return [case["penalty_grad_part_conv1"], case["penalty_grad_whole_conv1"]]


@pytest.mark.parametrize("name", CASES)
def test_the_critic_matches_the_authors(name):
    case, tree, _, ours, _, _ = conformance_case(name, torch.float64)
    parts = case["points"].double().flatten(0, 1).requires_grad_()
    batch = Batch([Shape("", None, np.zeros((1, 3)), tree)] * 2, ours.facts, parts)
    index = whole_index(parts, batch.trees.leaf_offsets, 2048)
    assert (index % (tree.leaf_count * 1000)).tolist() == case["fps_index"].tolist()
    struct, whole = ours.critic.struct(batch.trees, parts), ours.critic.whole(take_points(parts, index))
    penalty = ours.gradient_penalty(batch, parts)
    weights = [encoder.layers[0].weight for encoder in (ours.critic.part_encoder, ours.critic.whole_encoder)]
    found = [
        struct,
        whole,
        *torch.autograd.grad((struct + whole).sum(), parts),
        penalty,
        *torch.autograd.grad(penalty.mean(), weights),
    ]
    expected = [case[key] for key in ("score_struct", "score_whole", "input_grad", "penalty")] + first_layer_gradients(
        case
    )
    assert max(map(relative, found, expected)) < 1e-6


def test_the_float32_critic_matches_given_the_sampling(monkeypatch):
    monkeypatch.setenv("PT2PC_BFLOAT16", "0")
    case, tree, _, ours, _, _ = conformance_case("data-7", torch.float32)
    parts = case["points"].float()
    batch = Batch([Shape("", None, np.zeros((1, 3)), tree)] * 2, ours.facts, parts)
    whole = torch.stack([own.view(-1, 3)[index.long()] for own, index in zip(parts, case["fps_index"])])
    assert (
        relative(ours.critic(batch.trees, parts.flatten(0, 1), whole), case["score_struct"] + case["score_whole"])
        < 1e-5
    )


@pytest.mark.parametrize("name", CASES)
def test_the_twins_critic_matches_the_authors(name):
    case, _, template, _, _, critic = conformance_case(name, torch.float64)
    parts = case["points"].double().requires_grad_()
    scores, penalty = critic.scores(template, parts), plain.penalty(critic, template, parts)
    weights = [critic.part_encoder.conv1.weight, critic.pointnet_encoder.conv1.weight]
    found = [
        *scores,
        *torch.autograd.grad(sum(scores).sum(), parts),
        penalty,
        *torch.autograd.grad(penalty.mean(), weights),
    ]
    expected = [case[key] for key in ("score_struct", "score_whole", "input_grad", "penalty")] + first_layer_gradients(
        case
    )
    assert max(map(relative, found, expected)) < 1e-6


def assert_same_gradients(ours, twin, rules):
    own = dict(ours.named_parameters())
    scale = max(float(p.grad.norm()) for p in twin.parameters() if p.grad is not None)
    assert len(own) == len(list(twin.parameters()))
    for name, parameter in twin.named_parameters():
        error = (own[released.rename(name, rules)].grad.reshape(parameter.shape) - parameter.grad).norm()
        assert error <= 1e-7 * parameter.grad.norm() + 1e-11 * scale, name


@pytest.mark.parametrize("source", ["chairs", "real_chairs"])
def test_both_steps_match_the_twin_on_mixed_trees(source, request):
    dataset = request.getfixturevalue(source)
    # A two-leaf chair, one whose arms differ, and one with a leaf that the label list calls a parent.
    shapes = list(dataset.read(["2860", "37319", "37790"] if source == "real_chairs" else dataset.ids("train")[:2]))
    assert source == "chairs" or min(shape.tree.leaf_count for shape in shapes) == 2
    labels = dataset.manifest.labels
    ours, generator, critic = pair(labels)
    z, alpha = torch.randn(len(shapes), 256).double(), torch.rand(len(shapes)).double()
    exact = [Shape(s.id, None, s.points, s.tree, s.parts.astype(np.float64)) for s in shapes]
    batch = Batch([ours.prepare(shape) for shape in exact], ours.facts, z)
    groups = [
        (plain.Template(s.tree, labels, torch.float64), torch.tensor(s.parts)[None], z[[n]], alpha[[n]])
        for n, s in enumerate(exact)
    ]
    steps = [
        (lambda: ours.critic_losses(batch, z, alpha), plain.critic_loss, ours.critic, critic, released.CRITIC),
        (lambda: ours.generator_losses(batch, z), plain.generator_loss, ours.network, generator, released.GENERATOR),
    ]
    for our_losses, twin_loss, our_network, twin_network, rules in steps:
        found, expected = our_losses()["loss"], twin_loss(generator, critic, groups)
        assert relative(found, expected) < 1e-9
        (found + expected).backward()
        assert_same_gradients(our_network, twin_network, rules)


def test_a_two_leaf_shape_repeats_its_first_point():
    assert farthest(np.random.default_rng(0).random((2000, 3)), 2048)[2000:].tolist() == [0] * 48


@torch.no_grad()
def test_the_fpd_pointnet_matches_the_authors():
    vectors, clouds = np.load(reference("conformance/fpd_pointnet.npz")), torch.tensor(sample_clouds()).float()
    network = PointNet({}, DataFacts(classes=list(map(str, range(40))))).eval()
    released.load_released(network, seeded_weights("fpd_pointnet"), released.POINTNET, "vectors")
    assert relative(network.features(clouds), vectors["features"]) < 1e-5
    assert relative(network(clouds), vectors["logits"]) < 1e-5
