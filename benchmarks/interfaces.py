"""Every interface but the stream: the Python API, the file commands, saving and loading, and starting up."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from river.naive_bayes import CategoricalNB

from benchmarks.commands import run
from benchmarks.data import Event, columns, load, split
from benchmarks.kafka import Topics, add_broker_option, broker
from benchmarks.options import parser_for
from benchmarks.tables import at_least, at_most, environment, table, verdicts
from benchmarks.usage import seconds_of
from benchmarks.vocabulary import save_million_values
from benchmarks.workloads import Workload
from nbstream import Classifier

_SMALL_EVENTS, _LARGE_FILE_EVENTS = 100, 300_000
_SECONDS = "{:.2f} s"


def api(options: Namespace, _: Path) -> None:
    events, known = split(load(options.data, "mushroom"))
    rows = []
    for size in (_SMALL_EVENTS, len(events)):
        rounds = [_api_round(known, events[:size]) for _ in range(options.rounds)]
        micros = {call: 1e6 * median(it[call] for it in rounds) / size for call in rounds[0]}
        for call, peer, bound in (
            ("score_many", "scoring", 20),
            ("train_many", "test-then-train", 10),
            ("score", "scoring", 3),
            ("train", "test-then-train", 3),
        ):
            ours, theirs, target = micros[call], micros[peer], at_least(bound)
            rows.append([f"`{call}`", f"{size:,}", f"{ours:.1f}", f"{theirs:.1f}", target.judge(theirs / ours), target])
    header = ("call", "events", "µs an event", "River's CategoricalNB, µs", "ratio", "target")
    table("The Python API on mushroom (River scores, or tests and then trains, one event at a time)", header, rows)


def _api_round(known: Sequence[Event], events: Sequence[Event]) -> dict[str, float]:
    """Seconds for each way of handling `events`, with models that have learned `known`."""
    river, single, batched = CategoricalNB(), Classifier(), Classifier()
    for event in known:
        river.learn_one(*event)
    for model in (single, batched):
        model.train_many(*columns(known))
        model.score(known[0].features)
    items, labels = columns(events)
    calls: dict[str, Callable[[], object]] = {
        "scoring": lambda: list(map(river.predict_proba_one, items)),
        "score": lambda: list(map(single.score, items)),
        "score_many": lambda: batched.score_many(items),
        "test-then-train": lambda: [(river.predict_proba_one(it.features), river.learn_one(*it)) for it in events],
        "train": lambda: list(map(single.train, items, labels)),
        "train_many": lambda: batched.train_many(items, labels),
    }
    return {name: seconds_of(call) for name, call in calls.items()}


def files(options: Namespace, folder: Path) -> None:
    workload, model, rows = Workload(options.data, "adult"), folder / "adult.nbs", []
    for size in (_SMALL_EVENTS, _LARGE_FILE_EVENTS):
        file = workload.write(folder / "adult.jsonl", size)
        commands = (("train", file, "--model", model), ("score", file, "--model", model), ("evaluate", file))
        for command in commands:
            output, seconds, peak = run(*command)
            if command[0] == "score" and (results := output.count(b"\n")) != size:
                raise RuntimeError(f"{size} events got {results} results")
            rows.append([f"`{command[0]}`", f"{size:,}", f"{seconds:.2f}", f"{size / seconds:,.0f}", f"{peak:.0f}"])
    table("File commands on adult, start-up included", ("command", "events", "seconds", "a second", "peak MB"), rows)


def snapshots(options: Namespace, folder: Path) -> None:
    path, values = _large_model(options.data, folder)
    loading = _median(options, partial(seconds_of, Classifier.load, path))
    saving = _median(options, partial(seconds_of, Classifier.load(path).save, folder / "copy.nbs"))
    target = at_most(2, _SECONDS)
    inspecting = ["`nbstream inspect`", _SECONDS.format(run("inspect", path).seconds), ""]
    title = f"A model of {values:,} values, {path.stat().st_size / 1e6:.0f} MB on disk"
    verdicts(title, [target.row("`save`", saving), target.row("`load`", loading), inspecting])


def starting(options: Namespace, folder: Path) -> None:
    helping = _median(options, lambda: run("--help").seconds)
    with broker(options.bootstrap) as bootstrap, Topics(bootstrap) as site:
        site.worker(snapshots__seed=_large_model(options.data, folder)[0]).ready().stop()

        def restart() -> float:
            seconds = seconds_of(lambda: site.worker().ready().wait_until(is_assigned, "its partition"))
            site.workers[-1].stop()
            return seconds

        def is_assigned() -> bool:
            return site.workers[-1].metric("assigned_partitions") > 0

        restarting = _median(options, restart)
    restarted = at_most(5, _SECONDS).row("a restart with a million values, until ready and assigned", restarting)
    verdicts("Starting", [at_most(0.3, _SECONDS).row("`nbstream --help`", helping), restarted])


@cache
def _large_model(data: Path, folder: Path) -> tuple[Path, int]:
    path = folder / "large.nbs"
    return path, save_million_values(load(data, "adult"), path)


def _median(options: Namespace, measure: Callable[[], float]) -> float:
    return median(measure() for _ in range(options.rounds))


PARTS = {"api": api, "files": files, "snapshots": snapshots, "starting": starting}


def main() -> None:
    parser = parser_for(__doc__, parts=PARTS)
    add_broker_option(parser)
    parser.add_argument("--rounds", type=int, default=3, help="of which the median is shown; files are timed once")
    options = parser.parse_args()
    environment("river")
    with TemporaryDirectory() as folder:
        for part in options.parts:
            PARTS[part](options, Path(folder))


if __name__ == "__main__":
    main()
