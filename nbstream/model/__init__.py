"""The classifier: no IO, no clock, no Kafka. Other packages use `model`, `settings` and `state`, and nothing else."""
