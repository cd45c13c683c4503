"""The paper's Table 2: every model for the same time, then every metric. The same command again resumes it.

python docs/examples/table2.py SOURCE --out DIR --minutes 120 --categories chair table storage_furniture lamp
"""

import argparse
from typing import Any

import pt2pc_ray as pt
from pt2pc_ray.cluster import paths
from pt2pc_ray.cluster.session import session

# The baselines have no parts to warm-start, so PT2PC meets them on their recipe: the fast one, without it.
PLAIN: dict[str, Any] = {"warm_share": 0, "anchor": 0, "stretch": 0, "critic_head_start": 0, "rate": 3e-4}
ROWS: dict[str, dict[str, Any]] = {
    "b-whole": {"model": "b-whole"},
    "b-part": {"model": "b-part"},
    "pt2pc-struct-only": {"model": "pt2pc-struct-only", **PLAIN},
    "pt2pc-no-warm-start": {"model": "pt2pc", **PLAIN},
    "pdgn": {"model": "pdgn"},
    "pt2pc-warm-start-only": {"model": "pt2pc", "warm_share": 1},
    "pt2pc": {"model": "pt2pc"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="anything that `pt2pc prepare` reads")
    parser.add_argument("--out", required=True)
    parser.add_argument("--minutes", type=float, required=True, help="training time of each model")
    parser.add_argument("--categories", nargs="+", default=["chair"])
    parser.add_argument("--split", nargs="+", default=["train", "test"])
    for option, kind in (("--preset", str), ("--cpus-per-worker", int), ("--max-trees", int), ("--samples", int)):
        parser.add_argument(option, type=kind)
    for scorer in ("--pointnet", "--hierinsseg"):
        parser.add_argument(scorer, help="a run; by default a small one is trained for each category")
    given = {key: value for key, value in vars(parser.parse_args()).items() if value is not None}
    training = {key: given[key] for key in ("minutes", "preset", "cpus_per_worker") if key in given}
    scoring = {key: given[key] for key in ("split", "max_trees", "samples", "pointnet", "hierinsseg") if key in given}
    metrics = ["shape-cov", "part-cov", "shape-div", "part-div", "default"]
    with session():
        for category in given["categories"]:
            folder = paths.output(given["out"]) / category
            data = pt.prepare(given["source"], folder / "data", category=category)
            runs = [pt.train(data, folder / name, **settings, **training) for name, settings in ROWS.items()]
            pt.evaluate(runs, data, folder / "table", metrics=metrics, device="auto", **scoring)


if __name__ == "__main__":
    main()
