"""The metric catalogue, the HTTP endpoints and the log."""
