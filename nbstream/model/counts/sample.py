"""A seeded random sample of the events learned, for tuning the weights."""

import numpy as np

from nbstream.events.limits import MAX_EVENT_VALUES
from nbstream.hashing import combine
from nbstream.jit import ABSENT, Array, Record, inline, kernel, step
from nbstream.model.arrays import CLASS_ROW, N_GRAMS, NUMBER, PARTS, PHRASES, PRESENCE, TOKEN, Tables
from nbstream.model.features.further_readings import emit_presence
from nbstream.model.methods.arithmetic import row_total
from nbstream.model.scratch import TESTING, Scratch

MAX_SAMPLES = 16_384
_RARE_SHARE = 0.2  # a class is sampled as if it had at least this share of an average class's events


@inline
def uniform(header: Record) -> float:
    """The next random number in [0, 1)."""
    header["random"] += np.uint64(1)
    bits = combine(combine(header["random"], np.uint64(0)), header["random"])
    return float(bits >> np.uint64(11)) * 2.0**-53


@inline
def random_sample(header: Record) -> int:
    return int(uniform(header) * header["samples"])


@inline
def _fingerprint(tables: Tables, tokens: Array, start: int, count: int, label: int) -> np.uint64:
    fingerprint = np.uint64(label)
    for i in range(start, start + count):
        group = tables.groups[tokens[i]["group"]]
        if group["kind"] <= PHRASES:  # further readings depend on what the model knew
            fingerprint += combine(group["salt"], tokens[i]["code"])
    return fingerprint


@kernel
def take_fingerprints(tables: Tables) -> None:
    for at in range(tables.header[0]["samples"]):
        sample = tables.samples[at]
        tables.fingerprints[at] = _fingerprint(tables, tables.arena, sample["start"], sample["tokens"], sample["label"])


@inline
def _remove(tables: Tables, at: int) -> None:
    header = tables.header[0]
    header["sampled_tokens"] -= tables.samples[at]["tokens"]
    tables.classes[tables.samples[at]["label"]]["sampled_weight"] -= tables.samples[at]["weight"]
    header["samples"] -= 1
    tables.samples[at] = tables.samples[header["samples"]]
    tables.fingerprints[at] = tables.fingerprints[header["samples"]]


@inline
def _is_kept(kind: int, event: Record) -> bool:
    """Presence is worked out anew. A value that came before with another label was not scored by its spelling."""
    return kind != PRESENCE and not (event["has_known_spelling"] and PARTS <= kind <= N_GRAMS)


@step
def offer(tables: Tables, scratch: Scratch, label: int, weight: float, tick: float) -> None:
    """Keep the event at hand with the chance that leaves every event of a class equally likely to be sampled.

    Under a half-life the sample is no larger than the faded number of events, so it fades as the counts do.
    """
    header, tokens = tables.header[0], scratch.event[0]["tokens"]
    freshness = np.exp2(tick - header["now"])
    header["faded_events"] += freshness
    size = min(MAX_SAMPLES, int(np.ceil(header["faded_events"])))
    fitting = min(size, header["max_sampled_tokens"] // max(1, tokens))
    rarity = max(1.0, _RARE_SHARE * header["trained"] / header["classes"] / tables.classes[label]["events"])
    if not uniform(header) * header["faded_events"] < fitting * freshness * rarity:
        return
    while header["samples"] >= size or header["sampled_tokens"] + tokens > header["max_sampled_tokens"]:
        _remove(tables, random_sample(header))
    sample = tables.samples[header["samples"]]
    sample["start"], sample["tokens"] = header["arena_end"], 0
    tables.fingerprints[header["samples"]] = _fingerprint(tables, scratch.tokens, 0, tokens, label)
    sample["label"], sample["weight"], sample["tick"] = label, weight, tick
    sample["is_unmet"], sample["copies"] = scratch.event[0]["is_unmet"], header["usual_copies"]
    for i in range(tokens):
        tables.arena[sample["start"] + sample["tokens"]] = scratch.tokens[i]
        sample["tokens"] += _is_kept(tables.groups[scratch.tokens[i]["group"]]["kind"], scratch.event[0])
    header["samples"] += 1
    tables.classes[label]["sampled_weight"] += weight
    header["sampled_tokens"] += sample["tokens"]
    header["arena_end"] += sample["tokens"]


@step
def withdraw(tables: Tables, scratch: Scratch, label: int, tick: float) -> None:
    """Remove the event at hand from the sample, if it is there."""
    header, fingerprint = tables.header[0], _fingerprint(tables, scratch.tokens, 0, scratch.event[0]["tokens"], label)
    header["faded_events"] = max(0.0, header["faded_events"] - np.exp2(tick - header["now"]))
    found = ABSENT
    for at in range(header["samples"]):  # with no early exit, the loop is vectorised
        found = max(found, at if tables.fingerprints[np.uint64(at)] == fingerprint else ABSENT)
    if found != ABSENT:
        _remove(tables, found)


@inline
def recall(tables: Tables, scratch: Scratch, sample: Record) -> None:
    """Make a sample the event at hand."""
    event = scratch.event[0]
    event["tokens"], event["purpose"], event["serial"] = sample["tokens"], TESTING, event["serial"] + 1
    for i in range(sample["tokens"]):
        scratch.tokens[i] = tables.arena[sample["start"] + i]
        group = tables.groups[scratch.tokens[i]["group"]]
        scratch.field_visits[group["field"]] = event["serial"]
        if group["kind"] == NUMBER:
            scratch.number_visits[group["field"]] = event["serial"]
    if event["tokens"] + event["optional_fields"] <= MAX_EVENT_VALUES:
        emit_presence(tables, scratch)


@inline
def importance_of(tables: Tables, sample: Record) -> float:
    """How much a sample counts in a step, 1 on average: each class gets its true share, however often it is sampled."""
    header, label = tables.header[0], sample["label"]
    if tables.counts[CLASS_ROW, label] == 0:
        return 0.0
    share = tables.counts[CLASS_ROW, label] / row_total(tables.counts, CLASS_ROW, header["classes"])
    share_of_class = sample["weight"] / max(sample["weight"], tables.classes[label]["sampled_weight"])
    return header["samples"] * share * share_of_class  # type: ignore[no-any-return]


def packed(samples: Array, arena: Array, length: int) -> tuple[Array, Array]:
    """Copies of the samples and of their tokens, moved to the start of an arena of this length."""
    samples, tokens = samples.copy(), samples["tokens"]
    starts = np.cumsum(tokens) - tokens
    sources = np.repeat(samples["start"] - starts, tokens)
    sources += np.arange(len(sources))
    samples["start"] = starts
    moved = np.zeros(length, TOKEN)
    np.take(arena, sources, out=moved[: len(sources)], mode="clip")
    return samples, moved


def renumbered(samples: Array, arena: Array, numbers: Array) -> tuple[Array, Array]:
    """Packed copies, in which each group has its new number. Tokens whose number is ABSENT go."""
    samples, tokens = packed(samples, arena, samples["tokens"].sum())
    tokens["group"] = numbers[tokens["group"]]
    kept = np.flatnonzero(tokens["group"] != ABSENT)
    starts, stops = (np.searchsorted(kept, it) for it in (samples["start"], samples["start"] + samples["tokens"]))
    samples["start"], samples["tokens"] = starts, stops - starts
    return samples, tokens[kept]
