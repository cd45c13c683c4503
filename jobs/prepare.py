"""`ray job submit -- python jobs/prepare.py`, with the options of `pt2pc prepare`."""

import sys

from pt2pc_ray.cli import main

if __name__ == "__main__":
    main(["prepare", *sys.argv[1:]])
