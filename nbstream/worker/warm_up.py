"""Compiling the kernels, or loading them from numba's cache, before any event has to wait for it."""

from nbstream.codecs.envelope import Envelope, Paths
from nbstream.codecs.json_writer import result_labels, write_results
from nbstream.events.batch import BOTH
from nbstream.model.model import Model
from nbstream.model.settings import ModelSettings

_RECORDS = [b'{"id":%d,"features":{"size":%de1},"label":%d}' % (it, it, it) for it in range(2)]


def warm_up() -> None:
    """Run every kernel that the loop can need."""
    model, envelope = Model(ModelSettings(revisions=1)), Envelope(Paths("features", "label", "id", None))
    model.learn(envelope.to_learn(_RECORDS, BOTH, revisable=True))
    predictions = model.predict(batch := envelope.to_score(_RECORDS), reasons=1)
    write_results(batch, predictions, result_labels(predictions, 0))
