"""Accuracy against other online learners, and what order, late labels and replicas cost."""

from argparse import Namespace
from statistics import fmean

from benchmarks import orders
from benchmarks.data import Schema, load
from benchmarks.options import parser_for, say
from benchmarks.peers.learners import LEARNERS
from benchmarks.peers.preparation import prepared
from benchmarks.tables import at_least, at_most, environment, table, verdicts
from benchmarks.trials import Nbstream, Quality, try_learner

SETS = (
    *("adult", "bank_marketing", "banking77", "car", "claims_fraud", "covertype", "credit_g", "dga_domains", "elec2"),
    *("employee_access", "github_issues", "letter"),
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
        "Test-then-train: accuracy % / log loss / average precision of a rare class",
        ["data set", *shown, "lead, points"],
        [[name, *(row.get(it, "") for it in shown), _lead(row)] for name, row in (rows | {"**mean**": means}).items()],
    )
    if len(rows) == len(SETS):
        accuracy = at_least(89.7, "{:.2f}%").row("accuracy", means["nbstream"].percent)
        verdicts("nbstream's mean", [accuracy, at_most(0.29, "{:.3f}").row("log loss", means["nbstream"].log_loss)])


def _qualities(options: Namespace, name: str) -> dict[str, Quality]:
    events = load(options.data, name)
    for_peers = prepared(name, events)
    learners = {peer: LEARNERS[peer](Schema.of(for_peers)) for peer in options.peers}
    row = {peer: try_learner(learner, for_peers) for peer, learner in learners.items() if learner is not None}
    if row:
        row[_BEST] = max(row.values(), key=lambda it: it.percent)
    row["nbstream"] = try_learner(Nbstream(), events)
    say(f"{name}: " + ", ".join(f"{who} {quality}" for who, quality in row.items()))
    return row


def _lead(row: dict[str, Quality]) -> str:
    if _BEST not in row:
        return ""
    lead = row["nbstream"].percent - row[_BEST].percent
    return f"{lead:+.1f}" + (" **loss**" if lead < 0 else "")


def order(options: Namespace) -> None:
    found = {name: orders.held_out_accuracies(load(options.data, name)) for name in options.sets}
    costs = {name: [shuffled - it for it in others] for name, (shuffled, *others) in found.items()}
    rows = [[name, f"{found[name][0]:.1f}", *map("{:.2f}".format, it)] for name, it in costs.items()]
    for title, figure, target in (("mean", fmean, at_most(1.2, "{:.2f}")), ("worst", max, at_most(3, "{:.2f}"))):
        figures = map(figure, zip(*costs.values(), strict=True))
        rows.append([f"**{title}** (target {target})", "", *map(target.judge, figures)])
    table(
        "Held-out accuracy % after shuffled rows, and the points that other orders cost",
        ("data set", *orders.ORDERS),
        rows,
    )


def drift(options: Namespace) -> None:
    events = load(options.data, "elec2")
    learners = {it: LEARNERS[it](Schema.of(events)) for it in options.peers}
    learners |= {
        "nbstream": Nbstream(),
        f"nbstream, half-life {_HALF_LIFE_EVENTS}": Nbstream(half_life=_HALF_LIFE_EVENTS),
    }
    rows = {name: try_learner(it, events, _DELAY_EVENTS) for name, it in learners.items()}
    table(f"elec2, with labels {_DELAY_EVENTS} events late", ("learner", "accuracy % / log loss"), rows.items())
    if "forest" in rows:
        lead = rows["nbstream"].percent - rows["forest"].percent
        verdicts("Drift", [at_least(0, "{:+.2f} points").row("lead over the forest", lead)])


def replicas(options: Namespace) -> None:
    found = {name: orders.between_replicas(load(options.data, name)) for name in options.sets}
    found["**mean**"] = orders.Difference(*map(fmean, zip(*found.values(), strict=True)))
    table(
        f"Two replicas that interleave {orders.PARTITIONS} training partitions differently",
        ("data set", "same label, %", "mean difference in probability, points", "99th percentile"),
        [[name, *(f"{figure:.2f}" for figure in it)] for name, it in found.items()],
    )


PARTS = {"compare": compare, "order": order, "drift": drift, "replicas": replicas}


def main() -> None:
    parser = parser_for(__doc__, parts=PARTS, sets=SETS, peers=LEARNERS)
    parser.add_argument("--no-peers", dest="peers", action="store_const", const=[], help="nbstream alone")
    options = parser.parse_args()
    environment("river", "vowpalwabbit")
    for part in options.parts:
        PARTS[part](options)


if __name__ == "__main__":
    main()
