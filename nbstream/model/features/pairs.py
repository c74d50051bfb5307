"""Choosing the pairs of fields that are counted."""

import numpy as np

from nbstream.hashing import combine
from nbstream.jit import ABSENT, inline, step
from nbstream.model.arrays import CATEGORY, NUMBER, PAIR, Tables
from nbstream.model.features.bins import find_operands, has_pair, operand_of
from nbstream.model.scratch import Scratch


@inline
def _pair_salt(tables: Tables, left: int, right: int) -> np.uint64:
    return combine(tables.field_keys[left], tables.field_keys[right])


@step
def open_pairs(tables: Tables, scratch: Scratch) -> None:
    """While there is room, start counting the pairs of fields that meet here for the first time.

    They are taken in the order of their names' hashes, so the order of an event's fields does not matter.
    """
    header, groups = tables.header[0], tables.groups
    find_operands(tables, scratch)
    fields, count = scratch.pairable, 0
    for token in range(scratch.event[0]["tokens"]):
        group = groups[scratch.tokens[token]["group"]]
        if (group["kind"] == CATEGORY or group["kind"] == NUMBER) and operand_of(scratch, group["field"]) == token:
            fields[count] = group["field"]
            count += 1
    unopened = count * (count - 1) // 2
    for pair in range(header["pairs"]):
        unopened -= has_pair(scratch, groups[pair])
    passed = np.uint64(0)
    while unopened and header["pairs"] < header["max_pairs"]:
        best, left, right = ~np.uint64(0), ABSENT, ABSENT
        for i in range(count):
            for j in range(count):
                salt = _pair_salt(tables, fields[i], fields[j])
                if tables.field_keys[fields[i]] < tables.field_keys[fields[j]] and passed < salt <= best:
                    best, left, right = salt, fields[i], fields[j]
        passed, is_new = best, True
        for pair in range(header["pairs"]):
            is_new &= groups[pair]["salt"] != best
        if is_new:
            group = groups[header["pairs"]]
            group["salt"], group["kind"], group["field"], group["partner"] = best, PAIR, left, right
            header["pairs"] += 1
            unopened -= 1
