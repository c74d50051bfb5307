"""What passes between the codecs and the model: an `EventBatch` one way, `Predictions` the other."""
