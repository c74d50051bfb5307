"""Adding and removing fields and pairs. When the table of fields is full, the rarest make way."""

import numpy as np

from nbstream.errors import BadEventError
from nbstream.events.limits import MAX_FIELD_NAME_CHARACTERS, MAX_FIELDS
from nbstream.hashing import enter, index_of
from nbstream.jit import ABSENT, Array
from nbstream.model import arrays
from nbstream.model.arrays import GROUPS_PER_FIELD, IGNORED, MAX_PAIRS, empty_groups, resized
from nbstream.model.counts.sample import renumbered
from nbstream.model.counts.store import FIELD_BYTES, FIELDS_SHARE, Store
from nbstream.model.settings import declared_kind

_DECLARED = {
    None: arrays.UNDECLARED,
    "category": arrays.AS_CATEGORY,
    "number": arrays.AS_NUMBER,
    "text": arrays.AS_TEXT,
    "ignore": IGNORED,
}
# By kind of group, and divided by √fields. The other kinds repeat this evidence, so they must earn theirs.
_INITIAL_WEIGHTS = np.zeros(GROUPS_PER_FIELD)
_INITIAL_WEIGHTS[[arrays.CATEGORY, arrays.NUMBER, arrays.WORDS]] = 0.8, 0.8, 1
_EVICTED_SHARE = 1 / 4
# Each group has a row of totals that is never evicted, so a model with many classes has room for fewer fields.
_MAX_TOTALS_SHARE = 1 / 4


def is_ignored(store: Store, name: str) -> bool:
    return declared_kind(name, store.settings.fields) == "ignore"


def check_names(store: Store, names: dict[int, str]) -> None:
    if any(len(it) > MAX_FIELD_NAME_CHARACTERS and not is_ignored(store, it) for it in names.values()):
        raise BadEventError("too_large", f"a field's name is over {MAX_FIELD_NAME_CHARACTERS} characters")


def add_fields(store: Store, names: dict[int, str], known: int) -> None:
    """Add the new fields of an event that has `known` others, as far as there is room. They are given by hash."""
    limit = min(MAX_FIELDS, int(store.settings.memory_limit * FIELDS_SHARE) // FIELD_BYTES)
    in_order = sorted(names, key=names.__getitem__)
    used = {key: names[key] for key in in_order if not is_ignored(store, names[key])}
    weight = max(1, known + len(used)) ** -0.5
    if used and (len(store.field_names) + len(used) > limit or _totals_crowd_out_values(store)):
        _evict_fields(store)
    append_fields(store, dict(list(used.items())[: max(0, limit - len(store.field_names))]), weight)
    # Knowing an ignored field only saves time, so such fields must not crowd out others.
    ignored = [key for key in in_order if key not in used][: max(0, limit // 2 - len(store.field_names))]
    append_fields(store, {key: names[key] for key in ignored}, 0.0)


def append_fields(store: Store, names: dict[int, str], weight: float) -> None:
    first, stop, tables = len(store.field_names), len(store.field_names) + len(names), store.tables
    if first == stop:
        return
    if stop > len(tables.fields):
        length = stop + stop // 8 + 16
        keys, groups = resized(tables.field_keys, length, first), empty_groups(length)
        groups[: len(tables.groups)], fields = tables.groups, resized(tables.fields, length, first)
        store.adopt(tables._replace(fields=fields, field_keys=keys, field_index=index_of(keys, first), groups=groups))
    tables = store.tables
    store.field_numbers |= zip(names, range(first, stop), strict=True)
    store.field_names += names.values()
    tables.fields["declared"][first:stop] = [
        _DECLARED[declared_kind(it, store.settings.fields)] for it in names.values()
    ]
    tables.field_keys[first:stop] = list(names)
    enter(tables.field_index, tables.field_keys, first, stop)
    groups = tables.groups[store.groups_of(first).start : store.groups_of(stop).start].reshape(-1, GROUPS_PER_FIELD)
    groups["kind"], groups["field"], groups["partner"] = np.arange(GROUPS_PER_FIELD), np.c_[first:stop], ABSENT
    groups["salt"] = tables.field_keys[first:stop, np.newaxis] + np.arange(GROUPS_PER_FIELD, dtype=np.uint64)
    groups["weight"]["average"] = groups["weight"]["trial"] = weight * _INITIAL_WEIGHTS


def _totals_crowd_out_values(store: Store) -> bool:
    limit = store.max_rows()
    may_crowd = len(store.field_names) * GROUPS_PER_FIELD > limit * _MAX_TOTALS_SHARE
    return may_crowd and bool(np.count_nonzero(store.tables.groups["totals"] != ABSENT) > limit * _MAX_TOTALS_SHARE)


def _evict_fields(store: Store) -> None:
    """Of fields that are equally rare, the oldest go."""
    events, rows = store.tables.fields["events"][: len(store.field_names)], store.header["rows"]
    is_kept = np.ones(len(events), bool)
    is_kept[np.argsort(events, kind="stable")[: int(_EVICTED_SHARE * len(events))]] = False
    keep_fields(store, is_kept)
    store.header["evicted"] += rows - store.header["rows"]


def keep_fields(store: Store, is_kept: Array) -> None:
    """Remove the other fields with their counts and pairs, and the lightest pairs beyond `model.pairs`."""
    tables, header, kept = store.tables, store.header, np.flatnonzero(is_kept)
    pairs = tables.groups[: header["pairs"]]
    whole = np.flatnonzero(is_kept[pairs["field"]] & is_kept[pairs["partner"]])
    whole = np.sort(whole[np.argsort(-pairs["weight"]["average"][whole], kind="stable")[: header["max_pairs"]]])
    of_fields = (MAX_PAIRS + GROUPS_PER_FIELD * kept[:, np.newaxis] + np.arange(GROUPS_PER_FIELD)).ravel()
    numbers = np.full(len(tables.groups), ABSENT, np.int32)
    numbers[whole], numbers[of_fields] = np.arange(len(whole)), MAX_PAIRS + np.arange(len(of_fields))
    _renumber_groups(store, numbers)

    tables, groups, field_numbers = store.tables, store.tables.groups, np.append(np.cumsum(is_kept) - 1, ABSENT)
    groups["field"], groups["partner"] = field_numbers[groups["field"]], field_numbers[groups["partner"]]
    fields, keys = (resized(it[kept], len(it), len(kept)) for it in (tables.fields, tables.field_keys))
    store.adopt(tables._replace(fields=fields, field_keys=keys, field_index=index_of(keys, len(kept))))
    store.field_names, header["pairs"] = [store.field_names[it] for it in kept], len(whole)
    store.field_numbers = {key: number for number, key in enumerate(keys[: len(kept)].tolist())}


def _renumber_groups(store: Store, numbers: Array) -> None:
    """A group whose number is ABSENT goes, with its rows and its sampled tokens."""
    groups, owners = store.tables.groups, store.tables.owners[: store.header["rows"]]
    victims = (owners != ABSENT) & (numbers[owners] == ABSENT)
    victims[groups["totals"][(numbers == ABSENT) & (groups["totals"] != ABSENT)]] = True
    store.remove_rows(victims)
    owners = store.tables.owners[: store.header["rows"]]
    owners[owners != ABSENT] = numbers[owners[owners != ABSENT]]
    moved = groups[numbers != ABSENT]
    groups[:] = empty_groups(len(store.tables.fields))
    groups[numbers[numbers != ABSENT]] = moved
    store.set_samples(*renumbered(store.samples, store.tables.arena, numbers))
