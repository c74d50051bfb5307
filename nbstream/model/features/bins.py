"""Tokens to features, each with the bins whose rows of counts an event reads and adds to."""

import numpy as np

from nbstream.hashing import combine, join, locate
from nbstream.jit import ABSENT, Record, inline, step
from nbstream.model.arrays import (
    CALENDAR,
    CATEGORY,
    EXACT,
    NUMBER,
    NUMBER_LEVELS,
    PAIR_LEVELS,
    PARTS,
    PHRASES,
    POSITION,
    QUANTITY,
    WEIGHTED,
    Tables,
    first_group,
)
from nbstream.model.scratch import Scratch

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
def _bin(code: np.uint64, bits: int) -> np.uint64:
    """The bin of a number that keeps `bits` of its mantissa, marked with `bits` to tell the levels apart."""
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
def row_of(tables: Tables, key: np.uint64) -> int:
    return tables.row_index[locate(tables.row_index, tables.keys, key)]  # type: ignore[no-any-return]


@inline
def look_up(tables: Tables, scratch: Scratch, feature: Record) -> None:
    for b in range(feature["first"] + 1, feature["stop"]):
        scratch.bin_rows[np.uint32(b)] = row_of(tables, scratch.bin_keys[np.uint32(b)])


@inline
def is_muted(field: Record, kind: int) -> bool:
    """What runs with the stream is counted, but gives no evidence."""
    if not (field["is_clock"] | field["is_serial"]) or kind >= CALENDAR:
        return False
    if kind >= QUANTITY:
        return bool(field["is_clock"] or kind >= PARTS)
    return bool(field["is_clock"] and (kind == NUMBER or kind == EXACT or field["time_share"] > _TIME_SHARE))


@inline
def _is_ranged(kind: int) -> bool:
    return kind == NUMBER or QUANTITY <= kind <= POSITION


@inline
def token_key(group: Record, code: np.uint64, level: int) -> np.uint64:
    """The key of a token's bin. Only numbers have levels, and a position's rows are the same for every number."""
    if not _is_ranged(group["kind"]):
        return combine(group["salt"], code)
    salt = group["salt"] + ((code & TAG_BITS) << np.uint64(8) if group["kind"] != NUMBER else np.uint64(0))
    return combine(salt, _bin(code if group["kind"] != POSITION else np.uint64(0), level * NUMBER_BITS_PER_LEVEL))


@inline
def token_feature(tables: Tables, scratch: Scratch, token: int, at: int, first: int) -> Record:
    """Make it feature number `at`, with its bins from `first` on."""
    number, code = scratch.tokens[np.uint64(token)]["group"], scratch.tokens[np.uint64(token)]["code"]
    group = tables.groups[np.uint32(number)]
    levels = NUMBER_LEVELS if _is_ranged(group["kind"]) else 1
    feature = _begin(scratch, at, number, group, first, levels)
    feature["token"], feature["partner"] = token, ABSENT
    feature["is_muted"] = is_muted(tables.fields[np.uint32(group["field"])], group["kind"])
    if group["kind"] == POSITION:
        feature["is_in_vector"], feature["number"] = True, np.uint64(code & ~TAG_BITS).view(np.float64)
    for level in range(levels):
        scratch.bin_keys[np.uint64(first + 1 + level)] = token_key(group, code, level)
    return feature


@inline
def _is_code(field: Record, number: float) -> bool:
    """A whole number that may name something: the field's values repeat."""
    repeats = field["arrivals"] > _MIN_CODE_ARRIVALS and field["novelty"] < _MAX_CODE_NOVELTY
    return bool(repeats and number >= _MIN_CODE and number == np.floor(number))


@inline
def note_operand(tables: Tables, scratch: Scratch, token: int) -> None:
    """A field takes part in pairs if it has just one category or number. This notes it, with the keys of its bins.

    A code is counted exactly too, and loses its ranges once its exact value counts for much.
    """
    number, code = scratch.tokens[np.uint64(token)]["group"], scratch.tokens[np.uint64(token)]["code"]
    group, serial = tables.groups[np.uint32(number)], scratch.event[0]["serial"]
    field, operand = tables.fields[np.uint32(group["field"])], scratch.operands[np.uint32(group["field"])]
    if group["kind"] > NUMBER or field["is_identifier"]:
        return
    operand["token"], operand["serial"] = ABSENT if operand["serial"] == serial else token, serial
    operand["is_code"], operand["has_ranges"] = False, group["kind"] == NUMBER
    if group["kind"] == CATEGORY:
        operand["coarse"] = operand["middle"] = operand["fine"] = operand["exact"] = combine(group["salt"], code)
        return
    operand["coarse"] = combine(group["salt"], _bin(code, 0))
    operand["middle"] = combine(group["salt"], _bin(code, PAIR_BITS_PER_LEVEL))
    operand["fine"] = operand["exact"] = combine(group["salt"], _bin(code, 2 * PAIR_BITS_PER_LEVEL))
    if _is_code(field, np.uint64(code).view(np.float64)):
        exact = tables.groups[np.uint32(number + EXACT - NUMBER)]
        operand["is_code"], operand["has_ranges"] = True, 2 * exact["weight"]["average"] <= group["weight"]["average"]
        operand["exact"] = combine(group["salt"], code)


@step
def find_operands(tables: Tables, scratch: Scratch) -> None:
    scratch.event[0]["serial"] += 1
    for token in range(scratch.event[0]["tokens"]):
        note_operand(tables, scratch, token)


@inline
def operand_of(scratch: Scratch, field: int) -> int:
    operand = scratch.operands[np.uint32(field)]
    return operand["token"] if operand["serial"] == scratch.event[0]["serial"] else ABSENT


@inline
def has_pair(scratch: Scratch, group: Record) -> bool:
    return min(operand_of(scratch, group["field"]), operand_of(scratch, group["partner"])) != ABSENT


@inline
def pair_key(scratch: Scratch, group: Record) -> np.uint64:
    """The key of its finest bin."""
    left, right = scratch.operands[np.uint32(group["field"])], scratch.operands[np.uint32(group["partner"])]
    return join(left["exact"], right["exact"])


@inline
def _mutes_pairs(tables: Tables, field: int) -> bool:
    record, numbers = tables.fields[np.uint32(field)], first_group(field) + NUMBER
    return bool(record["is_clock"] and (tables.groups[numbers]["totals"] != ABSENT or is_muted(record, CATEGORY)))


@inline
def pair_feature(tables: Tables, scratch: Scratch, pair: int, at: int, first: int) -> Record:
    """Make it feature number `at`, with its bins from `first` on."""
    group, keys = tables.groups[np.uint32(pair)], scratch.bin_keys
    left, right = scratch.operands[np.uint32(group["field"])], scratch.operands[np.uint32(group["partner"])]
    levels = PAIR_LEVELS - 1 + (left["is_code"] | right["is_code"]) if left["has_ranges"] | right["has_ranges"] else 1
    feature = _begin(scratch, at, pair, group, first, levels)
    feature["token"], feature["partner"] = left["token"], right["token"]
    feature["is_muted"] = _mutes_pairs(tables, group["field"]) | _mutes_pairs(tables, group["partner"])
    keys[np.uint64(first + 1)] = join(left["coarse"], right["coarse"])
    keys[np.uint64(first + 2)] = join(left["middle"], right["middle"])
    keys[np.uint64(first + 3)] = join(left["fine"], right["fine"])
    keys[np.uint64(first + levels)] = pair_key(scratch, group)
    return feature


@step
def build_features(tables: Tables, scratch: Scratch, is_learning: bool) -> None:
    """Fill `scratch.features` from the tokens. Only if it `is_learning` are rows looked up and idle groups included."""
    event, features, bins = scratch.event[0], 0, 0
    skips_idle = not is_learning and tables.header[0]["method"] == WEIGHTED
    for token in range(event["tokens"]):
        if not skips_idle or is_consulted(tables.groups[np.uint32(scratch.tokens[token]["group"])]):
            features, bins = features + 1, token_feature(tables, scratch, token, features, bins)["stop"]
    if tables.header[0]["pairs"]:
        find_operands(tables, scratch)
    for pair in range(tables.header[0]["pairs"]):
        if (not skips_idle or is_consulted(tables.groups[pair])) and has_pair(scratch, tables.groups[pair]):
            features, bins = features + 1, pair_feature(tables, scratch, pair, features, bins)["stop"]
    event["features"], event["bins"], event["is_learning"] = features, bins, is_learning
    for t in range(features if is_learning else 0):
        look_up(tables, scratch, scratch.features[t])
