"""Each story is two replicas, healthy for three hours and then changed for 70 minutes. promtool says what fires."""

import math
import re

import pytest
import yaml

from tests.deploy.files import ROOT, RULE_FILE, RULES
from tests.deploy.programs import output_of

ALERTS = {rule["alert"]: rule for group in RULES["groups"] for rule in group["rules"] if "alert" in rule}
HEALTHY_MINUTES, CHANGED_MINUTES = 180, 70

SCORED = 'events_total{stream="score",outcome="scored"}'
LEARNED = 'events_total{stream="train",outcome="learned"}'
REJECTED = 'events_total{stream="train",outcome="dead_letter"}'
SCORE_LAG, TRAIN_LAG = 'lag_events{stream="score"}', 'lag_events{stream="train"}'
SPAM, HAM, NEW = (f'predictions_total{{class="{it}"}}' for it in ("spam", "ham", "new"))
KAFKA_FAILURES = 'kafka_failures_total{stream="score"}'

# Each replica's gauges, and what its counters gain in a minute.
GAUGES = {
    "up": 1,
    "ready": 1,
    "broker_up": 1,
    SCORE_LAG: 1500,  # more than a minute's work for one replica, but not for both
    TRAIN_LAG: 10,
    "quality_window_events": 2000,
    "accuracy_ratio": 0.9,
    "majority_accuracy_ratio": 0.6,
    "unsaved_age_seconds": 25,
    "damaged_snapshots": 0,
}
COUNTERS = {
    SCORED: 1000,
    LEARNED: 200,
    REJECTED: 1,
    KAFKA_FAILURES: 0,
    "expired_offsets_total": 0,
    "model_evicted_values": 0,
    SPAM: 400,
    HAM: 600,
    NEW: None,
    "confidence_ratio_count": 1000,
    "confidence_ratio_sum": 900,
    "scored_values_total": 5000,
    "unseen_values_total": 100,
    "snapshot_failures_total": 0,
}
HEALTHY = GAUGES | COUNTERS
GONE = dict.fromkeys(HEALTHY)
IDLE = {name: 0 for name, gain in COUNTERS.items() if gain} | {SCORE_LAG: 1, TRAIN_LAG: 0, "unsaved_age_seconds": 0}
NO_QUALITY = {"quality_window_events": 0, "accuracy_ratio": math.nan, "majority_accuracy_ratio": math.nan}
NO_LABELS = IDLE | NO_QUALITY | {"ready": 0}
TRICKLE = IDLE | {SCORED: 1, SPAM: 1, "confidence_ratio_count": 1, "confidence_ratio_sum": 0.5}


def story(change, *firing, second=None):
    """`change` happens to both replicas, unless `second` says what happens to the second."""
    return [change, change if second is None else second], firing


STORIES = {
    "all is well": story({}),
    "the topics are idle": story(IDLE),
    "a few odd events arrive at night": story(TRICKLE),
    "a replica is scaled away": story({SCORE_LAG: 500}, second=GONE),
    "nothing has been labelled or asked": story(NO_LABELS | {SCORE_LAG: 0}),
    "the first few labels are missed": story({"quality_window_events": 20, "accuracy_ratio": 0.1}),
    "every replica crashes": story(GONE | {"up": 0}, "Down"),
    "every replica is removed": story(GONE, "Down"),
    "one replica crashes": story({SCORE_LAG: 500}, "ReplicaDown", second=GONE | {"up": 0}),
    "Kafka is away": story(IDLE | {"broker_up": 0, "ready": 0, SCORE_LAG: 1500, KAFKA_FAILURES: 2}, "KafkaUnreachable"),
    "writes keep failing": story({KAFKA_FAILURES: 2}, "KafkaFailures"),
    "questions wait for labels": story(NO_LABELS | {SCORE_LAG: 5000}, "NotScoring"),
    "scoring falls behind": story({SCORE_LAG: 5000}, "ScoringBehind"),
    "one replica's training falls behind": story({}, "TrainingBehind", second={TRAIN_LAG: 1500}),
    "events expire": story({"expired_offsets_total": 1}, "EventsExpired"),
    "one class takes over the labels": story({"majority_accuracy_ratio": 0.95}, "WorseThanGuessing"),
    "accuracy falls": story({"accuracy_ratio": 0.7}, "AccuracyDropped"),
    "accuracy falls as a replica restarts": story({"accuracy_ratio": 0.7}, "AccuracyDropped", second=NO_QUALITY),
    "the model is full": story({"model_evicted_values": 50}, "ModelFull"),
    "the class mix shifts": story({SPAM: 800, HAM: 200}, "ClassMixChanged"),
    "a new class appears": story({NEW: 400, HAM: 200}, "ClassMixChanged"),
    "confidence falls": story({"confidence_ratio_sum": 650}, "ConfidenceDropped"),
    "a field is renamed": story({"unseen_values_total": 1500}, "UnseenValuesRose"),
    "a producer sends bad labels": story({REJECTED: 20}, "EventsRejected"),
    "saving hangs": story({"unsaved_age_seconds": 900}, "ChangesUnsaved"),
    "pruning fails": story({"snapshot_failures_total": 2}, "SnapshotFailures"),
    "a snapshot is damaged": story({}, "SnapshotDamaged", second={"damaged_snapshots": 1}),
}


def series(name, replica, after):
    """In promtool's notation, where `5+2x3` is 5 7 9 11 and `_` is no sample."""
    before, is_counter = HEALTHY[name], name in COUNTERS

    def spell(value, start, minutes):
        if value is None:
            return f"stale _x{minutes}"
        return f"{start}+{value}x{minutes}" if is_counter else " ".join([str(value)] * (minutes + 1))

    metric, _, labels = name.rstrip("}").partition("{")
    prefix = "" if metric == "up" else "nbstream_"
    return {
        "series": f'{prefix}{metric}{{job="nbstream",instance="{replica}",{labels}}}',
        "values": f"{spell(before, 0, HEALTHY_MINUTES - 1)} "
        + spell(after, (before or 0) * HEALTHY_MINUTES, CHANGED_MINUTES),
    }


@pytest.mark.parametrize(("changes", "firing"), STORIES.values(), ids=STORIES)
def test_only_the_right_alerts_fire_when(changes, firing, tmp_path):
    def expect(minute, names):
        samples = [{"labels": f'{{alertname="Nbstream{it}"}}', "value": 1} for it in names]
        query = 'group by (alertname) (ALERTS{alertstate="firing"})'
        return {"expr": query, "eval_time": f"{minute}m", "exp_samples": samples}

    test = {
        "interval": "1m",
        "input_series": [series(name, at, (HEALTHY | it)[name]) for at, it in enumerate(changes) for name in HEALTHY],
        "promql_expr_test": [expect(HEALTHY_MINUTES - 1, []), expect(HEALTHY_MINUTES + CHANGED_MINUTES, firing)],
    }
    suite = {"rule_files": [str(RULE_FILE)], "evaluation_interval": "5m", "tests": [test]}
    (tmp_path / "test.yml").write_text(yaml.safe_dump(suite))
    output_of("promtool", "test", "rules", tmp_path / "test.yml")


def test_every_alert_fires_in_some_story():
    assert {f"Nbstream{name}" for _, firing in STORIES.values() for name in firing} == ALERTS.keys()


def test_every_alert_points_to_its_runbook_entry():
    assert re.findall(r"^### (\w+)$", (ROOT / "docs/alerts.md").read_text(), re.MULTILINE) == list(ALERTS)
    for name, rule in ALERTS.items():
        assert rule["annotations"]["runbook"] == f"docs/alerts.md#{name.lower()}"
