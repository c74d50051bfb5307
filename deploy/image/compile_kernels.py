"""Fills numba's cache with every kernel that a worker can need."""

from nbstream import Classifier
from nbstream.worker.warm_up import warm_up

warm_up()
Classifier().merge(Classifier())  # tunes the weights again, as a change of settings may
