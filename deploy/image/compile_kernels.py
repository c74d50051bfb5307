"""Fills numba's cache with every kernel that a worker or a command can need."""

from nbstream import Classifier
from nbstream.worker.warm_up import warm_up

warm_up()
Classifier().merge(Classifier())  # tunes the weights again, as a change of settings may
model = Classifier()
model.train({"a": 1}, "x")
model._model.field_report()  # for `inspect` and `evaluate`
