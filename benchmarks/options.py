"""The command line that the benchmarks share."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path


def parser_for(description: str | None, **selections: Iterable[str]) -> argparse.ArgumentParser:
    """Each of `selections` becomes an option that picks some of its names, by default all."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=_folder, default="../shared/data", help="the folder of NAME.jsonl.gz files")
    for option, names in selections.items():
        choices = list(names)
        listing = f"some of: {', '.join(choices)}"
        parser.add_argument(f"--{option}", nargs="+", choices=choices, default=choices, metavar="NAME", help=listing)
    return parser


def say(progress: str) -> None:
    """Standard output is kept for the tables."""
    print(progress, file=sys.stderr, flush=True)


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).resolve()
