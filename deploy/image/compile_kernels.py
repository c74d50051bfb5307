"""Fills numba's cache with every kernel that a worker can need."""

from nbstream.model.settings import ModelSettings
from nbstream.settings import OutputSettings
from nbstream.worker.warm_up import warm_up

warm_up(ModelSettings(revisions=1), OutputSettings(explain=1))
