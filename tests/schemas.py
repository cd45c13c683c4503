"""Generates schemas/ from the code: `python -m tests.schemas`."""

import json
from pathlib import Path

from pt2pc_ray.config.evaluate import EvaluateConfig
from pt2pc_ray.config.prepare import PrepareConfig
from pt2pc_ray.config.presets import FAMILIES
from pt2pc_ray.config.sweep import SweepConfig
from pt2pc_ray.config.train import TrainConfig
from pt2pc_ray.data import record
from pt2pc_ray.data.manifest import DatasetManifest
from pt2pc_ray.evaluation.conditions import ConditionsManifest
from pt2pc_ray.evaluation.results import Results
from pt2pc_ray.runs.checkpoints import CheckpointManifest
from pt2pc_ray.runs.manifest import RunManifest, SweepManifest
from pt2pc_ray.trees.json_form import SCHEMA

FOLDER = Path(__file__).parents[1] / "schemas"


def current():
    configs = {"prepare": PrepareConfig, "train": TrainConfig, "sweep": SweepConfig, "evaluate": EvaluateConfig}
    models = {f"{name}-config": model for name, model in configs.items()}
    models |= {f"network-{f.sizes.__name__.removesuffix('Sizes').lower()}": f.sizes for f in FAMILIES.values()}
    models |= {
        m.FILE.removesuffix(".json"): m
        for m in (DatasetManifest, RunManifest, CheckpointManifest, SweepManifest, Results, ConditionsManifest)
    }
    schemas = {name: model.model_json_schema() for name, model in models.items()} | {"tree": SCHEMA}
    texts = {
        f"{name}.schema.json": json.dumps(schema, indent=1, ensure_ascii=False) + "\n"
        for name, schema in schemas.items()
    }
    return texts | {
        "record.arrow.txt": "".join(
            f"{field.name}: {field.type}{'' if field.nullable else ' not null'}\n" for field in record.SCHEMA
        )
    }


if __name__ == "__main__":
    for name, text in current().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
