"""`python -m ootd.train` is `ootd train`."""

import sys

from ootd.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
