"""Is the model any good on this data? Test-then-train (`trial`), its figures (`report`) and their picture (`plot`)."""
