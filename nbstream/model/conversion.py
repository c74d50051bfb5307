"""Making a loaded model follow other settings than those it was trained with."""

import numpy as np

from nbstream.hashing import name_keys
from nbstream.jit import ABSENT, Array
from nbstream.model.arrays import AS_NUMBER, BASIC_KINDS, CLASS_ROW
from nbstream.model.counts.classes import rename_classes
from nbstream.model.counts.decay import Decay
from nbstream.model.counts.fields import append_fields, is_ignored, keep_fields
from nbstream.model.counts.revisions import Revisions
from nbstream.model.learner import Learner
from nbstream.model.methods.tuning import retune
from nbstream.model.settings import ModelSettings, declared_kind
from nbstream.model.state import State

_NUMBER_STARTS = np.frombuffer(b"0123456789-.", np.uint8)


def conflicts(state: State, before: ModelSettings, after: ModelSettings) -> dict[str, str]:
    """The fields whose values would have been counted in another way, each with the reason."""
    is_other_method = (before.method == "weighted") != (after.method == "weighted")
    if before.fields == after.fields and not is_other_method:
        return {}
    found = {}
    for name, held in zip(state.members["fields"], _kinds_held(state), strict=True):
        old, new = declared_kind(name, before.fields), declared_kind(name, after.fields)
        if new == "ignore" or not held:
            continue
        if is_other_method and not (held == {"category"} or old == new == "category"):
            found[name] = f"model.method is {after.method!r}, not {before.method!r}"
        elif old != new and not _reads_alike(held, new, after):
            found[name] = f"model.fields makes it {new or 'undeclared'}, and it was {old or 'undeclared'}"
    return found


def _reads_alike(held: set[str], new: str | None, settings: ModelSettings) -> bool:
    """Whether the values that a field holds are read the same under its new declaration."""
    if new == "text":
        return held <= {"words", "phrases"}
    alike = {"category"} if new is None and settings.method == "weighted" else {"category", "spaced category"}
    return held <= alike | ({"number", "exact"} if new != "category" and settings.method == "weighted" else set())


def _kinds_held(state: State) -> list[set[str]]:
    """For each field, the kinds of its groups that have counts. Categories that look like more are kinds too."""
    columns, kinds = state.columns, state.members["group_kinds"]
    groups, spellings = columns["rows.group"], columns["rows.spelling"]
    held: list[set[str]] = [set() for _ in state.members["fields"]]

    def note(chosen: Array, as_kind: str | None = None) -> None:
        for group in np.unique(groups[chosen & (groups != ABSENT)]):
            if (kind := kinds[columns["groups.kind"][group]]) == "category" or (kind in BASIC_KINDS and not as_kind):
                held[columns["groups.field"][group]].add(as_kind or kind)

    note(np.ones(len(groups), bool))
    note(np.isin(spellings[:, 0], _NUMBER_STARTS) & ~(spellings > ord("e")).any(axis=1), "numeric category")
    note((spellings == ord(" ")).any(axis=1), "spaced category")
    return held


def convert(learner: Learner, revisions: Revisions, decay: Decay, before: ModelSettings, reset: set[str]) -> Decay:
    """Apply the store's own settings. The fields to `reset` lose their counts."""
    store, after = learner.store, learner.store.settings
    has_changed = _convert_fields(learner, before, reset)
    has_changed |= _apply_aliases(learner, revisions)
    store.evict_for(0, store.max_rows())
    store.fit_rows(0)
    events = float(store.tables.counts[CLASS_ROW].sum() / store.header["unit"])
    if after.method != "weighted":
        store.set_samples(store.samples[:0], store.tables.arena)
        store.tables.classes["sampled_weight"] = store.header["faded_events"] = 0
    elif has_changed:
        # Only new events can show what the coefficients are worth now.
        store.header["mix"] = store.header["mix_squares"] = 0
        retune(*store.arrays, len(store.samples))
    if before.plain()["half_life"] == after.plain()["half_life"]:
        return decay
    return Decay(start=float(store.header["now"]), faded_events=events)  # what has faded stays faded


def _convert_fields(learner: Learner, before: ModelSettings, reset: set[str]) -> bool:
    store = learner.store
    records = store.tables.fields[: len(store.field_names)]
    records["is_clock"] &= records["declared"] != AS_NUMBER
    names = {key: store.field_names[number] for key, number in store.field_numbers.items()}
    flipped = {it for it in names.values() if is_ignored(store, it) != (declared_kind(it, before.fields) == "ignore")}
    if not (flipped or reset or store.header["pairs"] > store.header["max_pairs"]):
        return False
    keep_fields(store, np.array([it not in flipped and it not in reset for it in store.field_names], bool))
    append_fields(store, {key: it for key, it in names.items() if it in flipped and is_ignored(store, it)}, 0.0)
    return True


def _apply_aliases(learner: Learner, revisions: Revisions) -> bool:
    """Returns whether classes were merged."""
    store, aliases, classes = learner.store, learner.store.settings.aliases, len(learner.store.class_names)
    for old, new in aliases.items():
        revisions.relabel(*name_keys([old, new]).tolist())
    if not any(it in store.class_numbers or it in learner.rare for it in aliases):
        return False
    rare = learner.take_rare_classes()
    rename_classes(store, [aliases.get(it, it) for it in store.class_names])
    learner.return_rare_classes([(aliases.get(label, label), *rest) for label, *rest in rare])  # type: ignore[misc]
    return len(store.class_names) < classes
