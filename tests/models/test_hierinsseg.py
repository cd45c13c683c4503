import numpy as np
import torch

from pt2pc_ray import PartTree
from pt2pc_ray.config.presets import resolve
from pt2pc_ray.models.hierinsseg import HierInsSeg
from pt2pc_ray.models.slots import SPARE, Slots

SLOTS = Slots(map(PartTree.parse, ["c(arm(a)*2, leg)", "c(arm(a*2, b), leg*3)"]))


def test_slots_hold_the_most_of_each_label_and_a_spare():
    assert SLOTS.tree(1, np.ones(len(SLOTS), bool))[0].text == "c(arm(a*2, b)*2, leg*3)"
    assert SLOTS.label[1:].count(SPARE) == 3
    assert SLOTS.fits(PartTree.parse("c(arm(b)*2)"))
    assert not SLOTS.fits(PartTree.parse("c(leg*4)"))


def test_matching_is_hungarian_within_a_label_under_the_matched_parent():
    arms, iou = SLOTS.children[1]["arm"], np.zeros((5, len(SLOTS)))
    iou[1, arms], iou[3, arms] = (0.9, 0.8), (0.7, 0.1)  # greedy would give the first arm the first slot
    slot = SLOTS.match(PartTree.parse("c(arm(b), arm(b))"), iou)
    assert slot[[1, 3]].tolist() == arms[::-1]
    assert [SLOTS.parent[s] for s in slot[[2, 4]]] == arms[::-1]


def test_a_slot_needs_its_parent():
    exists = np.ones(len(SLOTS), bool)
    exists[SLOTS.children[1]["arm"]] = False
    assert SLOTS.tree(1, exists)[0].text == "c(leg*3)"


def test_childrens_masks_add_up_to_their_parents(chairs):
    for preset in ("small", "paper"):
        network = HierInsSeg(resolve({"model": "hierinsseg", "preset": preset}).network, chairs.facts()).eval()
        with torch.no_grad():
            _, masks, confidence = network(torch.tensor(chairs.shapes("val")[0].points)[None])
        assert masks[0, 0].eq(1).all() and confidence.shape == (1, len(network.slots))
        for slot, children in enumerate(network.slots.children):
            if children:
                torch.testing.assert_close(masks[0, sum(children.values(), [])].sum(0), masks[0, slot])  # noqa: RUF017
