"""Is the model any good on this data? Test-then-train (`prequential`), its figures (`report`) and their `plot`."""
