"""Adding one store's counts to another's. Both are taken to stand at the same moment."""

import numpy as np

from nbstream.jit import ABSENT, Array
from nbstream.model.arrays import CLASS_ROW, IGNORED, OFFSET
from nbstream.model.counts.classes import add_class
from nbstream.model.counts.fields import append_fields
from nbstream.model.counts.sample import MAX_SAMPLES, renumbered
from nbstream.model.counts.store import Store
from nbstream.model.features.optional_fields import choose_optional_fields
from nbstream.model.methods.tuning import retune


def merge_into(store: Store, other: Store) -> None:
    """`store` must have memory to spare: evicting on the way would move rows that have been looked up."""
    own_events, is_used = int(store.header["trained"]), other.tables.fields["declared"] != IGNORED
    for name in other.class_names:
        if name not in store.class_numbers:
            add_class(store, name)
    new = {key: it for key, it in other.field_numbers.items() if is_used[it] and key not in store.field_numbers}
    append_fields(store, {key: other.field_names[it] for key, it in new.items()}, max(1, is_used.sum()) ** -0.5)
    classes = np.array([store.class_numbers[name] for name in other.class_names], np.intp)
    groups = _match_groups(store, other)
    _add_counts(store, other, classes, groups)
    store.tables.classes["events"][classes] += other.tables.classes["events"][: len(classes)]
    for member in ("trained", "evicted", "faded_events"):
        store.header[member] += other.header[member]
    store.recount_values()
    if store.settings.method == "weighted":
        share = own_events / max(1, store.header["trained"])
        store.tables.coefficients["value"][: store.header["rows"]] *= share  # they corrected other counts
        _mix_samples(store, other, classes, groups, share)
        store.tables.fields["is_optional"] = False  # so that they are counted afresh
        choose_optional_fields(store)
        retune(*store.arrays, len(store.samples))


def _match_groups(store: Store, other: Store) -> Array:
    """For each of the other's groups, ours, or ABSENT: a pair that has no room, or distances from another anchor."""
    tables, header = store.tables, store.header
    groups, fields = np.full(len(other.tables.groups), ABSENT), np.full(len(other.field_names), ABSENT)
    for key, theirs in other.field_numbers.items():
        if (ours := store.field_numbers.get(key)) is None:
            continue
        fields[theirs], span, record = ours, store.groups_of(ours), other.tables.fields[theirs]
        groups[other.groups_of(theirs)], events = range(span.start, span.stop), tables.fields[ours]["events"]
        anchor = tables.fields[ours]["anchor"] or record["anchor"]
        if anchor != record["anchor"]:
            groups[other.groups_of(theirs).start + OFFSET] = ABSENT
        if record["numbers"] > tables.fields[ours]["numbers"]:
            tables.fields[ours] = record
        tables.fields[ours]["events"], tables.fields[ours]["anchor"] = events + record["events"], anchor
    pairs = {salt: pair for pair, salt in enumerate(tables.groups["salt"][: header["pairs"]].tolist())}
    for theirs, pair in enumerate(other.tables.groups[: other.header["pairs"]]):
        if int(pair["salt"]) not in pairs and header["pairs"] < header["max_pairs"]:
            ours = pairs[int(pair["salt"])] = int(header["pairs"])
            tables.groups[ours] = pair
            tables.groups[ours]["field"], tables.groups[ours]["partner"] = (
                fields[pair["field"]],
                fields[pair["partner"]],
            )
            tables.groups[ours]["totals"] = ABSENT
            header["pairs"] += 1
        groups[theirs] = pairs.get(int(pair["salt"]), ABSENT)
    return groups


def _add_counts(store: Store, other: Store, classes: Array, groups: Array) -> None:
    source = other.tables
    owners = source.owners[: other.header["rows"]]
    counted = np.flatnonzero((groups != ABSENT) & (source.groups["totals"] != ABSENT))
    values = np.flatnonzero((owners != ABSENT) & (groups[owners] != ABSENT))
    theirs = np.sort(np.concatenate([[CLASS_ROW], source.groups["totals"][counted], values]))
    first_new = store.header["rows"]
    rows = store.open_rows(source.keys[theirs], np.where(owners[theirs] == ABSENT, ABSENT, groups[owners[theirs]]))
    tables, scale = store.tables, store.header["unit"] / other.header["unit"]
    tables.spellings[rows[rows >= first_new]] = source.spellings[theirs[rows >= first_new]]
    tables.groups["totals"][groups[counted]] = rows[np.searchsorted(theirs, source.groups["totals"][counted])]
    tables.counts[np.ix_(rows, classes)] += scale * source.counts[theirs, : len(classes)]


def _mix_samples(store: Store, other: Store, classes: Array, groups: Array, share: float) -> None:
    """Draw the sample from both, `share` of it from ours."""
    ours, (theirs, tokens) = store.samples, renumbered(other.samples, other.tables.arena, groups)
    theirs["label"] = classes[theirs["label"]]
    theirs["start"] += len(store.tables.arena)
    theirs["tick"] += store.header["now"] - other.header["now"]
    if len(ours) + len(theirs) > MAX_SAMPLES:
        random = np.random.default_rng(0)
        ours = random.permutation(ours)[: int(MAX_SAMPLES * share)]
        theirs = random.permutation(theirs)[: MAX_SAMPLES - len(ours)]
    samples = np.concatenate([ours, theirs], dtype=ours.dtype)
    store.set_samples(samples, np.concatenate([store.tables.arena, tokens]))
    store.tables.classes["sampled_weight"] = np.bincount(samples["label"], samples["weight"], len(store.tables.classes))
