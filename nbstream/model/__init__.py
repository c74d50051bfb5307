"""The classifier: no IO, no clock, no Kafka.

`model.py` is the way in. It hands events to the compiled loops in `kernels/` and makes room for them in `store.py`.
"""
