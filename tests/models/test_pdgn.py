import numpy as np
import pytest
import torch

from pt2pc_ray.config.presets import resolve
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.runs import released
from pt2pc_ray.training.pdgn import Pdgn
from tests.models.test_pt2pc import assert_same_gradients
from tests.plain import pdgn as plain
from tests.support.reference import reference, relative, seeded_weights


def pair(seeded):
    torch.manual_seed(0)
    ours, generator, critics = (
        Pdgn(resolve({"model": "pdgn", "recipe": "paper"}), DataFacts()),
        plain.Generator(),
        plain.discriminators(),
    )
    if seeded:
        for twin, name in zip([generator, *critics], ["generator", *(f"discriminator_{n}" for n in range(1, 5))]):
            twin.load_state_dict(twin.state_dict() | seeded_weights(f"pdgn_{name}"))
    released.load_released(ours.network, generator.state_dict(), released.PDGN, "twin")
    for own, twin in zip(ours.critic, critics):
        released.load_released(own, twin.state_dict(), released.DISCRIMINATOR, "twin")
    return ours.double(), generator.double(), critics.double()


@pytest.mark.parametrize("mode", ["eval", "train"])
@torch.no_grad()
def test_the_product_and_the_twin_match_the_authors(mode):
    vectors = np.load(reference("conformance/pdgn.npz"))
    ours, generator, critics = (network.train(mode == "train") for network in pair(seeded=True))
    z = torch.tensor(vectors["z"]).double()
    for clouds, discriminators in ((ours.fake(z), ours.critic), (generator(z), critics)):
        for cloud, discriminator in zip(clouds, discriminators):
            expected = vectors[f"{mode}/points_{cloud.shape[1]}"]
            assert relative(cloud, expected) < 1e-6
            assert relative(discriminator(cloud), vectors[f"{mode}/score_{cloud.shape[1]}"]) < 1e-5


def test_both_steps_match_the_twin():
    ours, generator, critics = pair(seeded=False)
    z, real = 0.2 * torch.randn(3, 128).double(), [torch.randn(3, 256 << n, 3).double() for n in range(4)]
    found, expected = ours.critic_losses(None, z, real)["loss"], plain.critic_loss(generator, critics, real, z)
    assert relative(found, expected) < 1e-8
    (found + expected).backward()
    for own, twin in zip(ours.critic, critics):
        assert_same_gradients(own, twin, released.DISCRIMINATOR)
    found, expected = ours.generator_losses(None, z)["loss"], plain.generator_loss(generator, critics, z)
    assert relative(found, expected) < 1e-8
    (found + expected).backward()
    assert_same_gradients(ours.network, generator, released.PDGN)
