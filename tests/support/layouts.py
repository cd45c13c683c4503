"""Synthetic chairs, written in each layout that `prepare` reads. Each writer gives the path to prepare."""

import json
from itertools import count

import h5py
import numpy as np

from pt2pc_ray.data.surfaces import sample_surface
from pt2pc_ray.data.synthetic.chairs import chair
from pt2pc_ray.data.synthetic.solids import Dice


def made(n):
    return [(str(100 + seed), chair(Dice(np.random.default_rng(seed)))) for seed in range(n)]


def points(part, n):
    return sample_surface(np.concatenate(part.surfaces()), n, np.random.default_rng(0))


def nested(part, describe, ids=None):
    ids = ids or count()
    node = {"id": (id := next(ids)), **describe(part, id)}
    return node | ({"children": [nested(child, describe, ids) for child in part.children]} if part.children else {})


def every(part):
    return [part, *(below for child in part.children for below in every(child))]


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def boxes(folder, n):
    def describe(part, _):
        corners = np.concatenate(part.surfaces()).reshape(-1, 3)
        low, high = corners.min(0), corners.max(0)
        return {"label": part.label, "box": [*(low + high) / 2, *(high - low), 1, 0, 0, 0, 1, 0]}

    for id, root in made(n):
        write(folder / "chair_hier" / f"{id}.json", json.dumps(nested(root, describe)))
    return folder / "chair_hier"


def _geo_files(folder, n):
    folder.mkdir(parents=True)
    for id, root in made(n):
        np.savez(folder / f"{id}.npz", parts=np.stack([points(part, 1200) for part in every(root)]))


def geo(folder, n):
    _geo_files(folder / "chair_geo", n)
    return boxes(folder, n)


def obj_text(triangles):
    rows = [f"v {x:.6f} {y:.6f} {z:.6f}" for x, y, z in triangles.reshape(-1, 3)]
    return "\n".join(rows + [f"f {3 * n + 1} {3 * n + 2} {3 * n + 3}" for n in range(len(triangles))]) + "\n"


def partnet(folder, n, meshes="objs"):
    for id, root in made(n):
        names = {part.triangles.tobytes(): f"new-{k}" for k, part in enumerate(every(root)) if not part.children}
        tree = nested(root, lambda part, _: {"name": part.label, "objs": [names[s.tobytes()] for s in part.surfaces()]})  # noqa: B023
        write(folder / id / "result_after_merging.json", json.dumps([tree]))
        write(folder / id / "meta.json", json.dumps({"model_cat": "Chair"}))
        for surface in root.surfaces():
            write(folder / id / meshes / f"{names[surface.tobytes()]}.obj", obj_text(surface))
    return folder


def release(folder, n):
    """Template ids are ten times the rows, so that the row map matters."""
    _geo_files(folder / "data" / "Chair_geo", n)
    for split, shapes in (("train", made(n)[2:]), ("test", made(n)[:2])):
        trees = folder / "stats" / "part_trees" / f"Chair_all_no_other_less_than_10_parts-{split}"
        write(trees / "info.txt", "".join(f"{id}\n" for id, _ in shapes))
        for number, (id, root) in enumerate(shapes):
            write(
                trees / f"pt-{number}" / "template.json",
                json.dumps(nested(root, lambda p, _: {"label": p.label}, count(0, 10))),
            )
            write(
                trees / f"pt-{number}" / f"{id}.txt", "".join(f"{10 * row} {row}\n" for row in range(len(every(root))))
            )
    return folder


def _clouds(n, size):
    return np.stack([points(root, size) for _, root in made(n)]).astype(np.float32)


def _split(n):
    return {"train": slice(2, n), "val": slice(0, 1), "test": slice(1, 2)}


def pc15k(folder, n):
    clouds = _clouds(n, 15_000)
    for split, rows in _split(n).items():
        (folder / "03001627" / split).mkdir(parents=True)
        for row in range(n)[rows]:
            np.save(folder / "03001627" / split / f"{row:032x}.npy", clouds[row])
    return folder


def dpm(folder, n):
    folder.mkdir(parents=True)
    clouds = _clouds(n, 2048)
    with h5py.File(folder / "shapenet.hdf5", "w") as file:
        for split, rows in _split(n).items():
            file[f"03001627/{split}"] = clouds[rows]
    return folder / "shapenet.hdf5"


def modelnet(folder, n):
    write(folder / "shape_names.txt", "chair\nupside_down\n")
    labels = np.arange(n, dtype=np.uint8)[:, None] % 2
    clouds = _clouds(n, 2048) * (1 - 2.0 * labels[:, None])
    for split, rows in (("train", slice(2, n)), ("test", slice(0, 2))):
        with h5py.File(folder / f"ply_data_{split}0.h5", "w") as file:
            file["data"], file["label"] = clouds[rows], labels[rows]
    return folder


def array(folder, n):
    folder.mkdir(parents=True)
    np.save(folder / "mine.npy", _clouds(n, 3000))
    return folder / "mine.npy"


def xyz(folder, n):
    folder.mkdir(parents=True)
    for row, cloud in enumerate(_clouds(n, 2048)):
        np.savetxt(folder / f"{row}.xyz", cloud)
    return folder


WRITERS = {write.__name__: write for write in (boxes, geo, partnet, release, pc15k, dpm, modelnet, array, xyz)}
