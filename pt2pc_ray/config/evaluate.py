"""What an evaluation measures, and how."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from pt2pc_ray.config import limits
from pt2pc_ray.config.base import Settings
from pt2pc_ray.config.files import plain_name
from pt2pc_ray.config.train import Device
from pt2pc_ray.errors import InputError, suggestion

# Each metric's name in options and results, and its column heading. The paper's Table 2 comes first.
METRICS = {
    "shape-cov": "S-Cov ↓", "part-cov": "P-Cov ↓", "shape-div": "S-Div ↑", "part-div": "P-Div ↑",
    "fpd": "FPD ↓", "his": "HIS ↓", "jsd": "JSD ↓",
    "mmd-cd": "MMD-CD ↓", "cov-cd": "COV-CD ↑", "1nna-cd": "1-NNA-CD",
    "mmd-emd": "MMD-EMD ↓", "cov-emd": "COV-EMD ↑", "1nna-emd": "1-NNA-EMD",
    "placement": "Placement ↓", "spread": "Spread ↑", "copy-ratio": "Copy ratio",
}  # fmt: skip
DEFAULT_METRICS = ["fpd", "his", "jsd", "mmd-cd", "cov-cd", "1nna-cd", "placement", "spread", "copy-ratio"]
FPD_SAMPLES = 10_000
DIVERSITY_SAMPLES = 10


def _words(value: Any) -> Any:
    words = [value] if isinstance(value, str) else value
    return list(dict.fromkeys(piece.strip().lower() for word in words for piece in word.split(",") if piece.strip()))


class Protocol(Settings):
    """What decides which samples are asked for."""

    split: Annotated[list[Literal["train", "val", "test"]], BeforeValidator(_words), Field(min_length=1)] = ["test"]
    """One or more splits: test by default."""
    metrics: Annotated[list[str], BeforeValidator(_words), Field(min_length=1)] = ["default"]
    """default, all, or any of: fpd his jsd mmd-cd cov-cd 1nna-cd placement spread copy-ratio (the default ones),
    shape-cov part-cov shape-div part-div mmd-emd cov-emd 1nna-emd."""
    samples: int | None = Field(None, ge=2, le=limits.SAMPLES)
    """Shapes for FPD (10,000), and for HierInsSeg in all (100 a tree)."""
    per_tree: PositiveInt = Field(100, le=10_000)
    """Shapes a tree for coverage and HierInsSeg: 100."""
    max_trees: PositiveInt | None = None
    """Score coverage, diversity and HierInsSeg on a seeded draw of this many trees."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seed of the noise and of every draw."""

    def chosen(self) -> list[str]:
        """Metric names, in the table's order."""
        spelled = {plain_name(name).replace("_", ""): name for name in METRICS}
        found = set[str]()
        for word in self.metrics:
            if word in ("all", "default"):
                found.update(METRICS if word == "all" else DEFAULT_METRICS)
            elif name := spelled.get(plain_name(word).replace("_", "")):
                found.add(name)
            else:
                raise InputError(f"Unknown metric '{word}'.{suggestion(word, METRICS)} Metrics: {', '.join(METRICS)}.")
        return [name for name in METRICS if name in found]


class EvaluateConfig(Protocol):
    emd: Literal["auction", "exact"] = "auction"
    """The auction, certified to 1%, or the exact solver."""
    normalise: Literal["none", "box"] = "none"
    """For JSD, MMD, COV, 1-NNA and the copy ratio: nothing, or each shape's bounding box to [-1, 1]."""
    pointnet: str | None = None
    """The run of the FPD network. By default a small one is trained once for the data set."""
    hierinsseg: str | None = None
    """The run of the HierInsSeg network; likewise."""
    real_stats: str | None = None
    """An npz with `mean` and `cov` to use for the real side of FPD, with the --pointnet that made it."""
    cache: str | None = None
    """Where default scoring networks and real-shape results are kept: `derived` in the data set."""
    actors: PositiveInt | None = None
    """Ray actors: by default one a core, or one a GPU."""
    device: Device = "cpu"
    """Where the actors run their networks: cpu by default."""

    def chosen(self) -> list[str]:
        found = super().chosen()
        readers = {"pointnet": "fpd", "real_stats": "fpd", "hierinsseg": "his"}
        for option, metric in readers.items():
            if getattr(self, option) and metric not in found:
                raise InputError(
                    f"--{option.replace('_', '-')} is only read by the metric {metric}, which wasn't asked for."
                )
        if self.real_stats and not self.pointnet:
            raise InputError("--real-stats needs the --pointnet whose features it describes.")
        return found
