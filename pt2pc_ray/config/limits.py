"""Input past these limits is refused at once. Each is well above anything in PartNet."""

from pt2pc_ray.errors import InputError

TREE_NODES = 2_000
TREE_DEPTH = 32
TEXT_BYTES = 16 * 2**20  # a tree, config, label list or split list
SHAPE_BYTES = 2**30  # one mesh or one shape's arrays, unpacked
SAMPLES = 1_000_000  # shapes in one `generate`
POINTS = 100_000  # points in one generated cloud or part


def check_size(name: object, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name}: {size / 2**20:,.0f} MiB is over the limit of {limit // 2**20:,} MiB.")


def check_counts(n: int, points: int | None) -> None:
    if not 1 <= n <= SAMPLES:
        raise InputError(f"The number of shapes should be from 1 to {SAMPLES:,}, not {n:,}.")
    if points is not None and not 1 <= points <= POINTS:
        raise InputError(f"The number of points should be from 1 to {POINTS:,}, not {points:,}.")
