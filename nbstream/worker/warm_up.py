"""Compiling the kernels, or loading them from numba's cache, before any event has to wait for it."""

from nbstream.events.results import answer
from nbstream.events.shapes import Questions
from nbstream.model.examples import Examples
from nbstream.model.model import Model
from nbstream.model.settings import ModelSettings
from nbstream.settings import OutputSettings


def warm_up(model_settings: ModelSettings, output: OutputSettings) -> None:
    """Run every kernel that these settings need."""
    model, features = Model(model_settings), [{"field": "a"}, {"field": "b"}]
    model.learn(Examples(features, ["a", "b"]), test=True)
    answer(model, Questions(features, [1, 2], {}, {}), output, {})
    if model_settings.revisions:
        model.forget(features[0], "a", 1.0)
