"""The scanner and orjson accept the same records, and those get the same scores."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nbstream import Classifier
from nbstream.codecs import json_reader
from nbstream.codecs.json_writer import result_labels, write_results
from nbstream.hashing import enter
from tests.codecs.oracle import FLAT, NESTED, check
from tests.codecs.spellings import Speller

_BATCHES, _BATCH_RECORDS = 200, 100


def test_generated_and_damaged_json_under_bounds_checks(tmp_path):
    """In a process of its own, since numba decides on bounds checks as it compiles."""
    model, records = Classifier(fields={"a": "category", "é": "text"}), [Speller(it).record() for it in range(2000)]
    items = [it for it in check(records, NESTED)[1] if it is not None]
    model.train_many(items, [number % 3 for number in range(len(items))])
    model.save(tmp_path / "model.nbs")
    variables = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.codecs.test_differential", tmp_path / "model.nbs"]
    done = subprocess.run(command, env=variables, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    accepted, refused, rewritten = json.loads(done.stdout)
    assert min(accepted, refused) > _BATCHES * _BATCH_RECORDS / 4
    assert 0 < rewritten < accepted / 2  # repeated keys and huge exponents; the rest were the scanner's own work


def compare(model):
    with pytest.raises(IndexError):  # the checks are on
        enter(np.full(2, -1, np.int32), np.zeros(1, np.uint64), 0, 2)
    rewritten, dumps, accepted = [], json_reader.dumps, 0
    json_reader.dumps = lambda it: rewritten.append(None) or dumps(it)
    for seed in range(_BATCHES):
        speller = Speller(seed)
        batch, expected = check([speller.record() for _ in range(_BATCH_RECORDS)], FLAT if seed % 3 == 0 else NESTED)
        predictions = model._model.predict(batch, 3, 2)
        results = write_results(batch, predictions, result_labels(predictions, 0))
        items = [it for it in expected if it is not None]
        assert [json.loads(it)["scores"] for it in results if it] == model.score_many(items)
        accepted += len(items)
    return accepted, _BATCHES * _BATCH_RECORDS - accepted, len(rewritten)


if __name__ == "__main__":
    print(json.dumps(compare(Classifier.load(sys.argv[1]))))
