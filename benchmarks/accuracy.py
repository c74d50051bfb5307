"""Accuracy against other online learners, and what order, late labels and replicas cost."""

from argparse import Namespace
from statistics import fmean

from benchmarks import orders
from benchmarks.data import Schema, load, path_of
from benchmarks.options import parser_for, say
from benchmarks.peers.learners import LEARNERS
from benchmarks.tables import at_least, at_most, environment, table, verdicts
from benchmarks.trials import Quality, try_nbstream, try_peer

SETS = (
    *("adult", "bank_marketing", "banking77", "car", "covertype", "credit_g", "elec2"),
    *("mushroom", "nsl_kdd", "nursery", "sms_spam", "vote", "waimai_zh", "weather"),
)
_BEST = "best peer"
_DELAY_EVENTS, _HALF_LIFE_EVENTS = 48, 1000


def compare(options: Namespace) -> None:
    rows = {name: _qualities(options, name) for name in options.sets}
    complete = [it for it in ("nbstream", *options.peers, _BEST) if all(it in row for row in rows.values())]
    means = {it: Quality.mean(row[it] for row in rows.values()) for it in complete}
    shown = ["nbstream", *options.peers, _BEST]
    table(
        "Test-then-train: accuracy % / log loss",
        ["data set", *shown, "lead, points"],
        [[name, *(row.get(it, "") for it in shown), _lead(row)] for name, row in (rows | {"**mean**": means}).items()],
    )
    if len(rows) == len(SETS):
        accuracy = at_least(87.1, "{:.2f}%").row("accuracy", means["nbstream"].percent)
        verdicts("nbstream's mean", [accuracy, at_most(0.36, "{:.3f}").row("log loss", means["nbstream"].log_loss)])


def _qualities(options: Namespace, name: str) -> dict[str, Quality]:
    events = load(options.data, name)
    learners = {peer: LEARNERS[peer](Schema.of(events)) for peer in options.peers}
    row = {peer: try_peer(learner, events) for peer, learner in learners.items() if learner is not None}
    if row:
        row[_BEST] = max(row.values())  # by accuracy
    row["nbstream"] = try_nbstream(path_of(options.data, name))
    say(f"{name}: " + ", ".join(f"{who} {quality}" for who, quality in row.items()))
    return row


def _lead(row: dict[str, Quality]) -> str:
    if _BEST not in row:
        return ""
    lead = row["nbstream"].percent - row[_BEST].percent
    return f"{lead:+.1f}" + (" **loss**" if lead < 0 else "")


def label_sorted(options: Namespace) -> None:
    found = {name: orders.shuffled_and_sorted(load(options.data, name)) for name in options.sets}
    target, mean_cost = at_most(1, "{:.2f}"), fmean(a - b for a, b in found.values())
    table(
        "Held-out accuracy % after training in label order",
        ("data set", "shuffled", "sorted by label", "cost, points"),
        [
            *([name, f"{a:.1f}", f"{b:.1f}", f"{a - b:.2f}"] for name, (a, b) in found.items()),
            [f"**mean** (target {target})", "", "", target.judge(mean_cost)],
        ],
    )


def drift(options: Namespace) -> None:
    file, events = path_of(options.data, "elec2"), load(options.data, "elec2")
    peers = {it: try_peer(LEARNERS[it](Schema.of(events)), events, _DELAY_EVENTS) for it in options.peers}
    fading = try_nbstream(file, _DELAY_EVENTS, model__half_life=_HALF_LIFE_EVENTS)
    rows = peers | {"nbstream": try_nbstream(file, _DELAY_EVENTS), f"nbstream, half-life {_HALF_LIFE_EVENTS}": fading}
    table(f"elec2, with labels {_DELAY_EVENTS} events late", ("learner", "accuracy % / log loss"), rows.items())
    if "forest" in peers:
        lead = fading.percent - peers["forest"].percent
        verdicts("Drift", [at_least(0, "{:+.2f} points").row("lead over the forest, with the half-life", lead)])


def replicas(options: Namespace) -> None:
    found = {name: orders.between_replicas(load(options.data, name)) for name in options.sets}
    found["**mean**"] = orders.Difference(*map(fmean, zip(*found.values(), strict=True)))
    table(
        f"Two replicas that interleave {orders.PARTITIONS} training partitions differently",
        ("data set", "same label, %", "mean difference in probability, points", "99th percentile"),
        [[name, *(f"{figure:.2f}" for figure in it)] for name, it in found.items()],
    )


PARTS = {"compare": compare, "sorted": label_sorted, "drift": drift, "replicas": replicas}


def main() -> None:
    parser = parser_for(__doc__, parts=PARTS, sets=SETS, peers=LEARNERS)
    parser.add_argument("--no-peers", dest="peers", action="store_const", const=[], help="nbstream alone")
    options = parser.parse_args()
    environment("river", "vowpalwabbit")
    for part in options.parts:
        PARTS[part](options)


if __name__ == "__main__":
    main()
