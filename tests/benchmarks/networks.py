"""The networks against their plain twins."""

from collections import defaultdict

import fpsample
import numpy as np
import torch

import pt2pc_ray as pt
from pt2pc_ray.config.presets import resolve
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.evaluation.validation import features
from pt2pc_ray.models.pointnet import PointNet
from pt2pc_ray.ops.allocator import keep_freed_memory
from pt2pc_ray.runs import released, sampling
from pt2pc_ray.training.batch import Batch
from pt2pc_ray.training.learner import Learner
from pt2pc_ray.training.pdgn import Pdgn
from pt2pc_ray.training.team import Team
from pt2pc_ray.training.tree_gan import Pt2pc
from tests.benchmarks.timing import alternating, line, peak_bytes
from tests.plain import pdgn as plain_pdgn
from tests.plain import pt2pc as plain


def bucket_sampler(points, n):
    return np.resize(fpsample.bucket_fps_kdline_sampling(points, min(n, len(points)), h=5, start_idx=0), n)


def paper_batch(dataset):
    """Six trees drawn in proportion to their shapes, and three shapes of each."""
    rng, by_tree = np.random.default_rng(0), defaultdict(list)
    for entry in (entries := dataset.entries("train")):
        by_tree[entry.tree].append(entry.id)
    ids = [rng.choice(by_tree[entries[n].tree], 3).tolist() for n in rng.integers(len(entries), size=6)]
    shapes = {shape.id: shape for shape in dataset.read(id for group in ids for id in group)}
    return [[shapes[id] for id in group] for group in ids]


def _update(optimiser, loss):
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def _learner_step(learner, name, shapes):
    learner.backward(name, Batch(shapes, learner.facts, learner.objective.network.noise(1)))
    learner.optimisers[name].param_groups[0]["lr"] = 1e-4
    learner.optimisers[name].step()


class Ours:
    def __init__(self, context):
        config = resolve({"preset": "paper", "recipe": "paper"})
        self.learner = Learner(Pt2pc, config, context.dataset.facts(), Team(device=context.device))
        if context.weights:
            self.learner.objective.network.load_state_dict(pt.load(context.weights).network.state_dict())
        self.learner.hold(shape for group in paper_batch(context.dataset) for shape in group)

    def critic(self):
        _learner_step(self.learner, "critic", self.learner.shard)

    def generator(self):
        _learner_step(self.learner, "generator", self.learner.shard)

    @torch.no_grad()
    def generate(self):
        network = self.learner.objective.network
        network.sample([shape.tree for shape in self.learner.shard], network.noise(18))


class Twin:
    def __init__(self, context):
        keep_freed_memory()  # ours sets this for the whole process, so the twin has it too
        labels, self.device = context.dataset.manifest.labels, context.device
        self.g = plain.Generator(len(labels) + 1, torch.rand(1000, 3) - 0.5).to(self.device)
        self.d = plain.Critic(len(labels) + 1, bucket_sampler).to(self.device)
        self.optimisers = [torch.optim.Adam(network.parameters(), 1e-4, (0.5, 0.999)) for network in (self.d, self.g)]
        self.batch = [
            (
                plain.Template(group[0].tree, labels).to(self.device),
                torch.tensor(np.stack([s.parts for s in group]), device=self.device),
            )
            for group in paper_batch(context.dataset)
        ]

    def groups(self):
        return [
            (*group, torch.randn(3, 256, device=self.device), torch.rand(3, device=self.device)) for group in self.batch
        ]

    def critic(self):
        self.d.requires_grad_(True)
        _update(self.optimisers[0], plain.critic_loss(self.g, self.d, self.groups()))

    def generator(self):
        self.d.requires_grad_(False)
        _update(self.optimisers[1], plain.generator_loss(self.g, self.d, self.groups()))

    @torch.no_grad()
    def generate(self):
        for template, _, z, _ in self.groups():
            self.g(template, z)


def _both_steps(kind, context):
    trainer = kind(context)
    for step in (trainer.critic, trainer.generator, trainer.critic):
        step()


def cycle(context):
    ours, twin = Ours(context), Twin(context)
    leaves = sum(shape.tree.leaf_count for shape in ours.learner.shard)
    for _ in range(3):
        ours.critic(), ours.generator()
    twin.critic()
    a, b, c, d = alternating(
        ours.critic, twin.critic, ours.generator, twin.generator, repeats=context.repeats, warm=False
    )
    line(f"critic step, 18 shapes, {leaves} leaves", a, b, "twin")
    line("generator step", c, d, "twin")
    line("cycle: 10 critic steps and 1 generator step", a * 10 + c, b * 10 + d, "twin", "12x")
    square = torch.randn(2048, 2048, device=context.device)
    rate = 2 * 2048**3 / min(alternating(lambda: square @ square)[0].runs)
    # A dense winner search over real, fake and mixed shapes in each critic step, and over fake ones once more.
    operations = 31 * 2 * (leaves * 1000 * (64 * 128 + 128 * 128 + 128 * 256) + 18 * 2048 * (64 * 128 + 128 * 1024))
    floor = operations / rate
    print(
        f"  a dense search alone needs {floor:.2f} s at the measured {rate / 1e9:.0f} GFLOP/s; the cycle is "
        f"{(a * 10 + c).median / floor:.2f} times that"
    )
    mine, theirs = (peak_bytes(_both_steps, kind, context) for kind in (Ours, Twin))
    print(
        f"  peak memory {mine / 2**20:,.0f} MiB, twin {theirs / 2**20:,.0f} MiB: {mine / theirs:.2f} of it "
        f"(target 0.33)"
    )


def parts(context):
    ours, twin = Ours(context), Twin(context)
    line(
        "generating parts, 18 shapes",
        *alternating(ours.generate, twin.generate, repeats=context.repeats),
        "twin",
        "15x",
    )


def fpd(context):
    """Generating, thinning and features in one process; the twin gets one tree at a time, as it needs."""
    ours, twin, labels = Ours(context).learner.objective.network, Twin(context), context.dataset.manifest.labels
    trees = sampling.training_trees(context.dataset.facts(), 200, 0)
    pointnet, twin_pointnet = (
        PointNet({}, DataFacts(classes=["a", "b"])).to(context.device).eval(),
        plain.FpdPointNet().to(context.device).eval(),
    )

    def fast():
        for start in range(0, 200, 16):
            some = trees[start : start + 16]
            features(pointnet, sampling.sample(ours, some, sampling.noise(ours, 0, range(len(some))), 2048).points)

    @torch.no_grad()
    def slow():
        for tree in trees:
            made = twin.g(plain.Template(tree, labels).to(context.device), torch.randn(1, 256, device=context.device))
            twin_pointnet(plain.downsample(made, bucket_sampler))

    fast()
    mine, theirs = alternating(fast, slow, repeats=1, warm=False)
    line("FPD features of 10,000 shapes, timed on 200", mine * 50, theirs * 50, "twin", "8x")


def pdgn(context, batch=4):
    config = resolve({"model": "pdgn", "preset": "paper", "recipe": "paper", "batch_size": batch})
    learner, shapes = (
        Learner(Pdgn, config, DataFacts(), Team(device=context.device)),
        context.dataset.shapes("val", 0)[:batch],
    )
    generator, critics = plain_pdgn.Generator().to(context.device), plain_pdgn.discriminators().to(context.device)
    released.load_released(learner.objective.network, generator.state_dict(), released.PDGN, "twin")
    optimisers = [torch.optim.Adam(network.parameters(), 1e-4, (0.5, 0.999)) for network in (critics, generator)]
    real = learner.objective.real(Batch(shapes, learner.facts, learner.objective.network.noise(1)))

    def fast():
        _learner_step(learner, "critic", shapes)
        _learner_step(learner, "generator", shapes)

    def slow():
        noise = learner.objective.network.noise
        _update(optimisers[0], plain_pdgn.critic_loss(generator, critics.requires_grad_(True), real, noise(batch)))
        _update(optimisers[1], plain_pdgn.generator_loss(generator, critics.requires_grad_(False), noise(batch)))

    fast()
    line(
        f"PDGN training step, batch {batch}",
        *alternating(fast, slow, repeats=context.repeats, warm=False),
        "twin",
        "3x",
    )
