import json
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def command(
    run: Annotated[str, Parameter(help="A HierInsSeg run.")],
    cloud: Annotated[Path, Parameter(help="A cloud or mesh, y up and facing +z: npy, ply, pts, xyz, obj or off.")],
    *,
    out: Annotated[str | None, Parameter(help="A new folder for the tree, the point labels and pictures.")] = None,
) -> None:
    import numpy as np

    from pt2pc_ray.cluster import paths
    from pt2pc_ray.data.readers.geometry_files import read_cloud
    from pt2pc_ray.render.cloud_files import ply
    from pt2pc_ray.render.pictures import Tile, sheet
    from pt2pc_ray.render.viewer import viewer_page
    from pt2pc_ray.runs.loading import load
    from pt2pc_ray.store.manifest import require_empty

    points = read_cloud(cloud.expanduser(), 16_384, np.random.default_rng(0)).astype(np.float32)
    if folder := paths.output(out) if out else None:
        require_empty(folder)
    found = load(paths.existing(run)).segment(points)
    print(found.tree)
    if folder:
        (folder / "tree.json").write(json.dumps(found.tree.to_json(), indent=1) + "\n")
        with (folder / "labels.npy").writer() as file:
            np.save(file, found.labels)
        (folder / "segmented.ply").write(ply(points, found.tree, found.labels))
        shown = np.random.default_rng(0).permutation(len(points))[:16_384]
        (folder / "sheet.png").write(sheet([[Tile.of(points[shown], found.tree, found.labels[shown])]], side=400))
        (folder / "view.html").write(viewer_page(cloud.name, [(points, found.tree, found.labels)]))
