"""An evaluation from its request to its results: checks before, and protocol and notes after."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from pt2pc_ray.config.evaluate import EvaluateConfig
from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.data.readers.arrays import read_npz
from pt2pc_ray.data.shape import PART_POINTS, SHAPE_POINTS
from pt2pc_ray.errors import InputError
from pt2pc_ray.evaluation.conditions import Conditions
from pt2pc_ray.evaluation.entrants import Entrant, RealShapes
from pt2pc_ray.evaluation.plan import Row, Shelf
from pt2pc_ray.evaluation.results import Entry, Results
from pt2pc_ray.evaluation.scoring import Piece, Setup
from pt2pc_ray.metrics.frechet import Gaussian
from pt2pc_ray.models.hierinsseg import HierInsSeg
from pt2pc_ray.models.pointnet import PointNet
from pt2pc_ray.runs.model import Model
from pt2pc_ray.store.location import Location
from pt2pc_ray.store.manifest import digest


def check_entrants(entrants: list[Entrant], conditions: dict[str, Conditions]) -> None:
    """Held-out shapes must be unseen, and each run must be able to take their trees."""
    for entrant in entrants:
        for split, own in conditions.items():
            entrant.shortage(own, *own.demand("mmd-cd"))
            seen = set(entrant.fingerprints or ()) if split != "train" else set()
            if shared := [entry.id for entry in own.entries if entry.fingerprint in seen]:
                raise InputError(
                    f"{entrant.source} was trained on {len(shared)} of the {len(own.entries)} shapes in this {split} "
                    f"split (such as {shared[0]}), so its scores there would overlap its training data."
                )


def _real_stats(file: str, pointnet: PointNet) -> Gaussian:
    mean, covariance = (read_npz(Path(file), name).astype(np.float64) for name in ("mean", "cov"))
    width = pointnet.sizes.encoder[-1]
    if mean.size != width or covariance.shape != (width, width) or not np.isfinite(mean.sum() + covariance.sum()):
        raise InputError(
            f"{file}: expected a finite `mean` of {width} and `cov` of {width} x {width}, as the PointNet's "
            f"features are."
        )
    return Gaussian(mean.ravel(), covariance)


class Evaluation:
    def __init__(
        self, dataset: Dataset, config: EvaluateConfig, conditions: dict[str, Conditions], entrants: list[Entrant],
        scorers: dict[str, Model], out: Location, cache: Location,
    ) -> None:  # fmt: skip
        self.dataset, self.config, self.scorers = dataset, config, scorers
        pointnet = scorers["pointnet"].require(PointNet, "give FPD features") if "pointnet" in scorers else None
        segmenter = scorers["hierinsseg"].require(HierInsSeg, "segment clouds") if "hierinsseg" in scorers else None
        stats = _real_stats(config.real_stats, pointnet) if config.real_stats and pointnet else None
        real: list[Entrant] = [RealShapes(dataset, "test" if split == "train" else "train") for split in config.split]
        self.setup = Setup(dataset, config, conditions, entrants + real, pointnet, segmenter)
        hashes = {name: scorer.weights_hash for name, scorer in scorers.items()}
        self.shelf = Shelf(self.setup, hashes, out / "pieces", cache / "pieces")
        self.rows = [
            Row(self.shelf, number, split, stats)
            for n, split in enumerate(config.split)
            for number in (*range(len(entrants)), len(entrants) + n)
        ]
        self.uses_emd = any(metric.endswith(("-emd", "-cov", "-div")) for metric in config.chosen())
        self.floors = {
            split: Piece("floor", None, split) for split in config.split if self.uses_emd and dataset.manifest.labels
        }
        self.request: dict[str, Any] = config.model_dump(
            mode="json", exclude={"actors", "device", "cache", "pointnet", "hierinsseg"}
        ) | {
            "metrics": config.chosen(),
            "real_stats": stats and digest(stats.mean, stats.covariance),
            "data": dataset.manifest.content_hash,
            "runs": {entrant.name: entrant.content_hash for entrant in entrants},
            "scorers": hashes,
        }

    @property
    def pieces(self) -> list[Piece]:
        return list(dict.fromkeys([*(piece for row in self.rows for piece in row.pieces), *self.floors.values()]))

    def unfinished(self) -> list[Piece]:
        done = {*self.shelf.pieces.names(), *self.shelf.cache.names()}
        return [piece for piece in self.pieces if self.shelf.file(piece).name not in done]

    def results(self) -> Results:
        seconds = defaultdict[str, float](float)
        for piece in self.pieces:
            seconds[piece.task] += float(self.shelf.read(piece)["seconds"])
        entries = [(row.is_real, self._entry(row)) for row in self.rows]
        return Results(
            request=self.request,
            runs=[entry for is_real, entry in entries if not is_real],
            real=[entry for is_real, entry in entries if is_real],
            notes=self._notes([entry for _, entry in entries]),
            seconds={task: round(total, 1) for task, total in seconds.items()},
        )

    def _entry(self, row: Row) -> Entry:
        entry, config, segmenter = row.finish(), self.config, self.setup.hierinsseg
        trees = [tree for n in row.conditions.scored_trees if (tree := row.conditions.trees[n])]
        entry.protocol |= {
            "source": row.entrant.source,
            "generator_hash": row.entrant.content_hash,
            "data_hash": self.dataset.manifest.content_hash,
            "scorers": {name: _described(scorer) for name, scorer in self.scorers.items()},
            "seed": config.seed,
            "samples": {metric: count for metric, count in row.samples.items() if metric in entry.metrics},
            "real_shapes": row.count,
            "trees": len(trees),
            "max_trees": config.max_trees,
            "points": SHAPE_POINTS,
            "part_points": PART_POINTS,
            "sampler": self.dataset.manifest.sampler,
            "normalise": config.normalise,
            "emd": "exact" if config.emd == "exact" else "auction, certified to 1%",
            "training_overlap": "unknown" if row.entrant.fingerprints is None and not row.is_real else "checked",
        }
        if segmenter:
            entry.protocol["trees_beyond_slots"] = sum(not segmenter.slots.fits(tree) for tree in trees)
        if row.split in self.floors:
            entry.protocol["emd_floor"] = float(self.shelf.values([self.floors[row.split]]).mean())
        return entry

    def _notes(self, entries: list[Entry]) -> list[str]:
        notes = [
            f"{metric} was scored by {scorer.folder} ({scorer.weights_hash[:8]})"
            + (", the released weights." if scorer.manifest.imported_from else ", so it is not on the paper's scale.")
            for metric, name in (("FPD", "pointnet"), ("HIS", "hierinsseg"))
            if (scorer := self.scorers.get(name))
        ]
        for entry in entries:
            protocol, where = entry.protocol, f"On the {entry.split} split"
            if protocol["training_overlap"] == "unknown" and entry.split != "train":
                notes.append(f"{entry.name}: its training shapes are unknown, so they may overlap the held-out ones.")
            if "emd_floor" in protocol:
                notes.append(
                    f"{where}, a shape is {protocol['emd_floor']:.3f} in EMD from itself thinned again: the "
                    f"floor of sampling."
                )
            if beyond := protocol.get("trees_beyond_slots"):
                notes.append(
                    f"{where}, {beyond} of {protocol['trees']} trees don't fit HierInsSeg's slots; they are "
                    f"scored all the same."
                )
            if protocol.get("jsd_outside", 0) > 0.01:
                notes.append(f"{entry.name}: {protocol['jsd_outside']:.1%} of its points lie outside JSD's grid.")
        if self.dataset.manifest.layout == "synthetic":
            notes.append("The data set is synthetic.")
        return list(dict.fromkeys(notes))


def _described(scorer: Model) -> dict[str, Any]:
    return {
        "run": str(scorer.folder),
        "hash": scorer.weights_hash,
        "paper_scale": bool(scorer.manifest.imported_from),
    }
