"""The counts, and what limits or changes them: memory, decay, rare classes and revisions."""
