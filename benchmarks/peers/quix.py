"""Quix Streams with River. Takes the workload's folder, and the worker's settings from the environment."""

import os
import sys
from operator import itemgetter
from pathlib import Path
from typing import Any

from prometheus_client import Gauge, start_http_server
from quixstreams import Application

from benchmarks.data import Schema, best, parsed
from benchmarks.peers.river_bayes import RiverBayes

_TOP_CLASSES = 10


class Service:
    def __init__(self, folder: Path) -> None:
        self._model = RiverBayes(Schema.read(folder))
        self.learned = self.hits = 0
        for event in parsed((folder / "seed.jsonl").read_bytes().splitlines()):
            self._model.learn_one(*event)
            self.learned += 1

    def learn(self, event: dict[str, Any]) -> None:
        """Test, then train, as nbstream does for its live accuracy."""
        self.hits += best(self._model.predict_proba_one(event["features"])) == event["label"]
        self._model.learn_one(event["features"], event["label"])
        self.learned += 1

    def score(self, event: dict[str, Any]) -> dict[str, Any]:
        scores = self._model.predict_proba_one(event["features"])
        top = sorted(scores.items(), key=itemgetter(1), reverse=True)[:_TOP_CLASSES]
        return {"id": event["id"], "label": top[0][0], "confidence": top[0][1], "scores": dict(top)}


def main() -> None:
    service = Service(Path(sys.argv[1]))
    Gauge("nbstream_model_events", "Events learned.").set_function(lambda: service.learned)
    start_http_server(int(os.environ["NBSTREAM_HTTP__PORT"]), "127.0.0.1")
    app = Application(
        broker_address=os.environ["NBSTREAM_KAFKA__BOOTSTRAP_SERVERS"],
        consumer_group=os.environ["NBSTREAM_KAFKA__GROUP_ID"],
        auto_offset_reset="earliest",
        consumer_extra_config={"fetch.queue.backoff.ms": 5},
        state_dir=os.environ["NBSTREAM_SNAPSHOTS__LOCATION"],
    )
    train, score, output = (app.topic(os.environ[f"NBSTREAM_TOPICS__{it}"]) for it in ("TRAIN", "SCORE", "OUTPUT"))
    app.dataframe(train).update(service.learn)
    app.dataframe(score).apply(service.score).to_topic(output)
    app.run()


if __name__ == "__main__":
    main()
