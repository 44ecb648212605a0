"""The flag `--json` of the benchmarks."""

import argparse
import os
from pathlib import Path

from ootd.errors import OotdError
from ootd.files import check_output


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=_output, metavar="FILE", help="also write the rows here")


def _output(text: str) -> Path:
    path = Path(os.path.expanduser(text))
    try:
        check_output(path)
    except OotdError as error:
        raise argparse.ArgumentTypeError(error) from None
    return path
