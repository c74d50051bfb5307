"""Counts to scores, by three methods, and the compiled loops that score and learn a batch."""
