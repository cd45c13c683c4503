"""The scoring networks: the ones that a user names, or a small one that is trained once a data set."""

from pt2pc_ray.cluster import paths
from pt2pc_ray.cluster.training import train
from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.errors import InputError
from pt2pc_ray.render.terminal import say
from pt2pc_ray.runs import checkpoints
from pt2pc_ray.runs.loading import load
from pt2pc_ray.runs.manifest import RunManifest
from pt2pc_ray.runs.model import Model
from pt2pc_ray.store.location import Location


def cache_folder(dataset: Dataset, given: str | None) -> Location:
    return paths.output(given) / dataset.manifest.content_hash if given else dataset.folder / "derived"


def named_scorer(model: str, place: str) -> Model:
    scorer = load(paths.existing(place), "cpu")
    if scorer.manifest.config.model != model:
        raise InputError(
            f"--{model} needs a run of the model {model}, and {scorer.folder} holds {scorer.manifest.config.model}."
        )
    return scorer


def default_scorer(model: str, dataset: Dataset, cache: Location) -> Model:
    """Once it is finished it is never trained again, so that scores on this data set stay comparable."""
    folder = cache / model
    checkpoint = checkpoints.latest(folder)
    if not checkpoint or checkpoint.progress.used(RunManifest.read(folder).config) < 1:
        say(f"No --{model} was given, so a small one is trained from seed 0, and kept in {folder} for later.")
        train(dataset, folder, model=model, preset="small", seed=0, workers=1)
    return load(folder, "cpu")
