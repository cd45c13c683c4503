"""`ray job submit -- python jobs/evaluate.py`, with the options of `pt2pc evaluate`."""

import sys

from pt2pc_ray.cli import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
