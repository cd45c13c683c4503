"""`ray job submit -- python jobs/train.py`, with the options of `pt2pc train`."""

import sys

from pt2pc_ray.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
