"""How much each feature group adds to the scores, measured on the sample with each event's own counts left out."""

from typing import NamedTuple

import numpy as np

from nbstream.jit import Array, kernel
from nbstream.model.arrays import Tables
from nbstream.model.counts.sample import importance_of
from nbstream.model.counts.store import Store
from nbstream.model.methods.tuning import score_left_out
from nbstream.model.methods.weighted import lead_of
from nbstream.model.scratch import Scratch

_MAX_EVENTS = 4096


class Contributions(NamedTuple):
    """By group, before its weight: the log odds that it gives the true class over an average one."""

    means: Array
    standard_errors: Array


def measure_contributions(store: Store) -> Contributions:
    sums, squares = np.zeros((2, len(store.tables.groups)))
    stride = 1 + len(store.samples) // (_MAX_EVENTS + 1)
    if events := len(store.samples[::stride]):
        _measure(*store.arrays, stride, sums, squares)
    events = max(1, events)
    return Contributions(sums / events, np.sqrt(np.maximum(0, squares - sums**2 / events)) / events)


@kernel
def _measure(tables: Tables, scratch: Scratch, stride: int, sums: Array, squares: Array) -> None:
    classes = tables.header[0]["classes"]
    for at in range(0, tables.header[0]["samples"], stride):
        sample = tables.samples[at]
        score_left_out(tables, scratch, sample, False)
        importance = importance_of(tables, sample)
        for active in range(scratch.event[0]["active_groups"]):
            group = scratch.active_groups[active]["group"]
            lead = importance * lead_of(scratch, active * 2 * classes, sample["label"], classes)
            sums[group] += lead
            squares[group] += lead * lead
