"""`make fuzz`: the scanner runs as plain Python, so that atheris sees its branches and NumPy checks its indexes."""

import sys
import tempfile
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["nbstream.codecs"]):
    from tests.codecs.oracle import FLAT, NESTED, check
    from tests.codecs.spellings import Speller


def compare(record):
    if record.count(b"[") + record.count(b"{") < 250:  # orjson cannot write anything deeper
        check([record], NESTED if b"features" in record else FLAT)


if __name__ == "__main__":
    np.seterr(over="ignore")  # hashes wrap round
    with tempfile.TemporaryDirectory() as corpus:
        for seed in range(200):
            Path(corpus, str(seed)).write_bytes(Speller(seed).record())
        atheris.Setup([*sys.argv, "-max_len=400", corpus], compare)
        atheris.Fuzz()
