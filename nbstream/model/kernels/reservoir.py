"""A seeded random sample of the events learned, for tuning the weights."""

import numpy as np

from nbstream.model.kernels.arithmetic import row_total
from nbstream.model.kernels.compiler import inline, step
from nbstream.model.kernels.hashing import combine
from nbstream.model.kernels.state import CLASS_ROW, Record, State, Work

MAX_SAMPLES = 16_384
_RARE_SHARE = 0.2  # a class is sampled as if it had at least this share of an average class's events


@inline
def uniform(tally: Record) -> float:
    """The next random number in [0, 1)."""
    tally["random"] += np.uint64(1)
    bits = combine(combine(tally["random"], np.uint64(0)), tally["random"])
    return float(bits >> np.uint64(11)) * 2.0**-53


@inline
def random_sample(tally: Record) -> int:
    return int(uniform(tally) * tally["samples"])


@inline
def _fingerprint(state: State, work: Work) -> np.uint64:
    fingerprint = np.uint64(0)
    for i in range(work.event[0]["atoms"]):
        fingerprint += combine(state.slots[work.atoms[i]["slot"]]["salt"], work.atoms[i]["code"])
    return fingerprint


@inline
def _remove(state: State, at: int) -> None:
    tally = state.tally[0]
    tally["sampled_atoms"] -= state.samples[at]["atoms"]
    state.classes[state.samples[at]["label"]]["sampled_weight"] -= state.samples[at]["weight"]
    tally["samples"] -= 1
    state.samples[at] = state.samples[tally["samples"]]


@step
def offer(state: State, work: Work, label: int, weight: float, tick: float) -> None:
    """Keep the event at hand with the chance that leaves every event of a class equally likely to be sampled.

    Under a half-life the sample is no larger than the faded number of events, so it fades as the counts do.
    """
    tally, atoms = state.tally[0], work.event[0]["atoms"]
    freshness = np.exp2(tick - tally["now"])
    tally["faded_events"] += freshness
    size = min(MAX_SAMPLES, int(np.ceil(tally["faded_events"])))
    fitting = min(size, tally["max_sampled_atoms"] // max(1, atoms))
    rarity = max(1.0, _RARE_SHARE * tally["trained"] / tally["classes"] / state.classes[label]["events"])
    if uniform(tally) * tally["faded_events"] >= fitting * freshness * rarity:
        return
    while tally["samples"] >= size or tally["sampled_atoms"] + atoms > tally["max_sampled_atoms"]:
        _remove(state, random_sample(tally))
    sample = state.samples[tally["samples"]]
    sample["fingerprint"], sample["start"], sample["atoms"] = (_fingerprint(state, work), tally["arena_end"], atoms)
    sample["label"], sample["weight"], sample["tick"] = label, weight, tick
    for i in range(atoms):
        state.arena[tally["arena_end"] + i] = work.atoms[i]
    tally["samples"] += 1
    state.classes[label]["sampled_weight"] += weight
    tally["sampled_atoms"] += atoms
    tally["arena_end"] += atoms


@step
def withdraw(state: State, work: Work, label: int, tick: float) -> None:
    """Remove the event at hand from the sample, if it is there."""
    tally, fingerprint = state.tally[0], _fingerprint(state, work)
    tally["faded_events"] = max(0.0, tally["faded_events"] - np.exp2(tick - tally["now"]))
    for at in range(tally["samples"] - 1, -1, -1):
        if state.samples[at]["fingerprint"] == fingerprint and state.samples[at]["label"] == label:
            _remove(state, at)
            return


@inline
def recall(state: State, work: Work, sample: Record) -> None:
    """Make a sample the event at hand."""
    for i in range(sample["atoms"]):
        work.atoms[i] = state.arena[sample["start"] + i]
    work.event[0]["atoms"] = sample["atoms"]


@inline
def importance_of(state: State, sample: Record) -> float:
    """How much a sample counts in a step, 1 on average: each class gets its true share, however often it is sampled."""
    tally, label = state.tally[0], sample["label"]
    if state.counts[CLASS_ROW, label] == 0:
        return 0.0
    share = state.counts[CLASS_ROW, label] / row_total(state.counts, CLASS_ROW, tally["classes"])
    share_of_class = sample["weight"] / max(sample["weight"], state.classes[label]["sampled_weight"])
    return tally["samples"] * share * share_of_class  # type: ignore[no-any-return]
