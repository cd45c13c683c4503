"""The PointNet whose pooled feature FPD compares."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from pt2pc_ray.config.sizes import PointNetSizes
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.errors import InputError
from pt2pc_ray.models.base import Network
from pt2pc_ray.models.layers import Unit, units
from pt2pc_ray.ops.pooled import max_pooled


class PointNet(Network):
    """Predicts the class where there are several, and otherwise how many of each part a shape has."""

    def __init__(self, sizes: Mapping[str, Any], facts: DataFacts) -> None:
        super().__init__(sizes, facts)
        self.sizes, self.classifies = PointNetSizes(**sizes), len(facts.classes) > 1
        if not (self.classifies or facts.labels):
            raise InputError(f"A PointNet learns classes or parts, and {facts.location} has one class and no parts.")
        self.encoder = units(3, *self.sizes.encoder, slope=0)
        self.head = units(self.sizes.encoder[-1], *self.sizes.head, slope=0)
        self.dropout = nn.Dropout(0.3)
        self.out = nn.Linear(self.sizes.head[-1], len(facts.classes) if self.classifies else facts.vocabulary.width)

    def features(self, points: Tensor) -> Tensor:
        if self.training:
            return self.encoder(points).amax(1)
        return max_pooled(points, [unit.folded() for unit in self.encoder if isinstance(unit, Unit)], 0, exact=True)

    def forward(self, points: Tensor) -> Tensor:
        return self.out(self.dropout(self.head(self.features(points))))
