"""Records, files and Python objects to an `EventBatch`, and `Predictions` to JSON."""
