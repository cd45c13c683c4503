"""Three real processes over gloo against one."""

import os
import socket

import torch

from pt2pc_ray.config.presets import resolve
from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.training.batch import Batch, share
from pt2pc_ray.training.learner import Learner
from pt2pc_ray.training.team import Team
from pt2pc_ray.training.tree_gan import Pt2pc
from tests.support.here import TINY
from tests.support.reference import relative

BATCH = 7


class GivenNoise(Pt2pc):
    """Noise goes by the shape, so that it is the same whichever worker holds it."""

    def __init__(self, config, facts):
        super().__init__(config, facts)
        self.double()

    def cube_points(self):
        return self.network.cube[: self.sizes.part_points]

    def draws(self, batch):
        return torch.stack(
            [torch.rand(33, generator=torch.Generator().manual_seed(int(s.id.rsplit("-")[-1]))) for s in batch.shapes]
        ).double()

    def critic_losses(self, batch):
        return super().critic_losses(batch, self.draws(batch)[:, 1:], self.draws(batch)[:, 0])

    def generator_losses(self, batch):
        return super().generator_losses(batch, self.draws(batch)[:, 1:])


def gradients(folder, team):
    dataset, config = Dataset(folder), resolve(TINY | {"batch_size": BATCH, "warm_share": 0, "anchor": 0})
    learner = Learner(GivenNoise, config, dataset.facts(), team)
    start = sum(share(BATCH, team.size, rank) for rank in range(team.rank))
    learner.hold(dataset.read(dataset.ids("train")[start : start + share(BATCH, team.size, team.rank)], 32))
    found = {}
    for name in ("critic", "generator", "critic"):
        learner.backward(name, Batch(learner.shard, learner.facts, learner.objective.network.cube))
        found |= {key: p.grad.clone() for key, p in learner.objective.named_parameters() if p.grad is not None}
    return found, learner.take_means()


def worker(rank, folder, scratch):
    os.environ["GLOO_SOCKET_IFNAME"] = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", init_method=f"file://{scratch}/meet", rank=rank, world_size=3)
    torch.save(gradients(folder, Team.joined(torch.device("cpu"))), f"{scratch}/{rank}.pt")
    torch.distributed.destroy_process_group()


def test_three_workers_on_a_batch_of_seven_equal_one_process(chairs, tmp_path):
    expected, losses = gradients(chairs.folder, Team())
    torch.multiprocessing.spawn(worker, (str(chairs.folder), str(tmp_path)), nprocs=3)
    for rank in range(3):
        found, logged = torch.load(tmp_path / f"{rank}.pt")
        assert found.keys() == expected.keys()
        for key, gradient in expected.items():
            torch.testing.assert_close(found[key], gradient, rtol=1e-9, atol=1e-12)
        assert relative(list(logged.values()), list(losses.values())) < 1e-9
