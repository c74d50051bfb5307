"""Tokens to features, each with the bins whose rows of counts an event reads and adds to."""

import numpy as np

from nbstream.hashing import combine, join, locate
from nbstream.jit import ABSENT, Record, inline, step
from nbstream.model.arrays import (
    CALENDAR,
    EXACT,
    NUMBER,
    NUMBER_LEVELS,
    PAIR_LEVELS,
    PARTS,
    PHRASES,
    POSITION,
    QUANTITY,
    WEIGHTED,
    Scratch,
    Tables,
)

# A number falls in nested bins: its sign and exponent, then more and more bits of its mantissa.
NUMBER_BITS_PER_LEVEL, PAIR_BITS_PER_LEVEL = 3, 2
MIN_EARNED_WEIGHT = 0.05
TAG_BITS = np.uint64(0xFFFF)
_MANTISSA_BITS = 52
_TIME_SHARE = 0.5
_MIN_CODE, _MAX_CODE_NOVELTY, _MIN_CODE_ARRIVALS = 1000, 0.8, 20


@inline
def tagged(number: float, tag: np.uint64) -> np.uint64:
    """A number's bits, the last of which give way to its unit or position. Each tag has its own bins."""
    return np.float64(number).view(np.uint64) & ~TAG_BITS | tag & TAG_BITS


@inline
def _bin(code: np.uint64, is_number: bool, bits: int) -> np.uint64:
    """The bin of a number that keeps `bits` of its mantissa, marked with `bits` to tell the levels apart."""
    if not is_number:
        return code
    dropped = np.uint64(_MANTISSA_BITS - bits)
    return (code >> dropped << dropped) + np.uint64(bits)


@inline
def _begin(scratch: Scratch, feature: int, group: int, owner: Record, first: int, levels: int) -> Record:
    record = scratch.features[np.uint64(feature)]
    record["group"], record["first"], record["stop"] = group, first, first + 1 + levels
    record["is_in_vector"] = False
    scratch.bin_keys[np.uint64(first)], scratch.bin_rows[np.uint64(first)] = owner["salt"], owner["totals"]
    return record


@inline
def is_consulted(group: Record) -> bool:
    """Groups that repeat other evidence must earn a weight. Until then they are counted and tuned, but do not score."""
    must_earn = (group["kind"] == EXACT) | (group["kind"] >= PHRASES)
    return bool((group["weight"]["average"] >= MIN_EARNED_WEIGHT) | ~must_earn)


@inline
def _row(tables: Tables, key: np.uint64) -> int:
    return tables.row_index[locate(tables.row_index, tables.keys, key)]  # type: ignore[no-any-return]


@inline
def look_up(tables: Tables, scratch: Scratch, feature: Record) -> None:
    for b in range(feature["first"] + 1, feature["stop"]):
        scratch.bin_rows[np.uint32(b)] = _row(tables, scratch.bin_keys[np.uint32(b)])


@inline
def _is_code(field: Record, number: float) -> bool:
    """A whole number that may name something, in a field whose values repeat. Pairs count it exactly too."""
    repeats = field["novelty"] < _MAX_CODE_NOVELTY and field["arrivals"] > _MIN_CODE_ARRIVALS
    return bool(repeats and number >= _MIN_CODE and number == np.floor(number))


@inline
def is_muted(field: Record, kind: int) -> bool:
    """What runs with the stream is counted, but gives no evidence."""
    if not (field["is_clock"] | field["is_serial"]) or kind >= CALENDAR:
        return False
    if kind >= QUANTITY:
        return bool(field["is_clock"] or kind >= PARTS)
    return bool(field["is_clock"] and (kind == NUMBER or kind == EXACT or field["time_share"] > _TIME_SHARE))


@inline
def find_operands(tables: Tables, scratch: Scratch) -> None:
    """Note in `operands` the one category or number of each field that has just one, with the keys of its bins."""
    event = scratch.event[0]
    event["serial"] += 1
    for token in range(event["tokens"]):
        group, code = tables.groups[np.uint32(scratch.tokens[token]["group"])], scratch.tokens[token]["code"]
        field, operand = tables.fields[np.uint32(group["field"])], scratch.operands[np.uint32(group["field"])]
        if group["kind"] <= NUMBER and not field["is_identifier"]:
            is_number = group["kind"] == NUMBER
            operand["token"] = ABSENT if operand["serial"] == event["serial"] else token
            operand["serial"], operand["is_clock"] = event["serial"], is_muted(field, group["kind"])
            operand["coarse"] = combine(group["salt"], _bin(code, is_number, 0))
            operand["middle"] = combine(group["salt"], _bin(code, is_number, PAIR_BITS_PER_LEVEL))
            operand["fine"] = combine(group["salt"], _bin(code, is_number, 2 * PAIR_BITS_PER_LEVEL))
            operand["is_code"] = is_number and _is_code(field, np.uint64(code).view(np.float64))
            exact_weight = tables.groups[np.uint32(scratch.tokens[token]["group"] + EXACT - NUMBER)]["weight"][
                "average"
            ]
            operand["has_ranges"] = is_number and not (
                operand["is_code"] and exact_weight > group["weight"]["average"] / 2
            )
            operand["exact"] = combine(group["salt"], code) if operand["is_code"] else operand["fine"]


@inline
def operand_of(scratch: Scratch, field: int) -> int:
    operand = scratch.operands[np.uint32(field)]
    return operand["token"] if operand["serial"] == scratch.event[0]["serial"] else ABSENT


@step
def build_features(tables: Tables, scratch: Scratch, is_learning: bool) -> None:
    """Fill `scratch.features` from the tokens. Only if it `is_learning` are rows looked up and idle groups included."""
    event, tokens, groups, keys = scratch.event[0], scratch.tokens, tables.groups, scratch.bin_keys
    features = bins = 0
    skips_idle = not is_learning and tables.header[0]["method"] == WEIGHTED
    for token in range(event["tokens"]):
        group = groups[np.uint32(tokens[token]["group"])]
        if skips_idle and not is_consulted(group):
            continue
        kind, code, salt = group["kind"], tokens[token]["code"], group["salt"]
        is_tagged = QUANTITY <= kind <= POSITION
        levels = NUMBER_LEVELS if kind == NUMBER or is_tagged else 1
        feature = _begin(scratch, features, tokens[token]["group"], group, bins, levels)
        feature["token"], feature["partner"], feature["is_muted"] = (
            token,
            ABSENT,
            is_muted(tables.fields[np.uint32(group["field"])], kind),
        )
        salt += (code & TAG_BITS) << np.uint64(8) if is_tagged else np.uint64(0)
        if kind == POSITION:  # its rows are the same for every number
            feature["is_in_vector"], feature["number"] = True, np.uint64(code & ~TAG_BITS).view(np.float64)
            code = np.uint64(0)
        for level in range(levels):
            keys[np.uint64(bins + 1 + level)] = combine(salt, _bin(code, levels > 1, level * NUMBER_BITS_PER_LEVEL))
        features, bins = features + 1, bins + 1 + levels
    if tables.header[0]["pairs"]:
        find_operands(tables, scratch)
    for pair in range(tables.header[0]["pairs"]):
        group = groups[pair]
        if skips_idle and not is_consulted(group):
            continue
        if min(operand_of(scratch, group["field"]), operand_of(scratch, group["partner"])) == ABSENT:
            continue
        left, right = scratch.operands[np.uint32(group["field"])], scratch.operands[np.uint32(group["partner"])]
        has_ranges, has_code = left["has_ranges"] | right["has_ranges"], left["is_code"] | right["is_code"]
        levels = PAIR_LEVELS - 1 + has_code if has_ranges else 1
        feature = _begin(scratch, features, pair, group, bins, levels)
        feature["token"], feature["partner"] = left["token"], right["token"]
        feature["is_muted"] = left["is_clock"] | right["is_clock"]
        keys[np.uint64(bins + 1)] = join(left["coarse"], right["coarse"])
        keys[np.uint64(bins + 2)] = join(left["middle"], right["middle"])
        keys[np.uint64(bins + 3)] = join(left["fine"], right["fine"])
        if has_code:
            keys[np.uint64(bins + levels)] = combine(left["exact"], right["exact"])
        features, bins = features + 1, bins + 1 + levels
    event["features"], event["bins"], event["is_learning"] = features, bins, is_learning
    for t in range(features if is_learning else 0):
        look_up(tables, scratch, scratch.features[t])
