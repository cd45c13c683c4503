"""`ray job submit -- python jobs/sweep.py`, with the options of `pt2pc sweep`."""

import sys

from pt2pc_ray.cli import main

if __name__ == "__main__":
    main(["sweep", *sys.argv[1:]])
