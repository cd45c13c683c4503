"""How a source becomes a data set."""

from pathlib import Path

from pydantic import Field, PositiveInt

from pt2pc_ray.config.base import Settings


class PrepareConfig(Settings):
    category: str | None = None
    """The category to take from a mixed source, or `all`."""
    labels: Path | None = None
    """A PartNet label list. Shapes with other labels are skipped. By default, labels come from the shapes."""
    splits: Path | None = None
    """A folder with train.txt, val.txt and test.txt, in place of the source's own split."""
    val_share: float | None = Field(None, ge=0, lt=1)
    """Share of the training shapes to set aside: 0.15, or 0 if there is a validation list."""
    max_children: int = Field(10, ge=1, le=200)
    """Skip shapes with more children under one node. Models trained on the result take this many."""
    keep_other: bool = False
    """Keep shapes with a part labelled `other`."""
    max_unlabelled: float = Field(0.25, ge=0, le=1)
    """Skip meshes with a larger share of their area in no leaf."""
    count: PositiveInt | None = Field(None, le=1_000_000)
    """How many synthetic shapes to make: 1,000."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seed of the surface samples and of the split."""
