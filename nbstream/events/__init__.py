"""Record bytes and file rows to events (`records`, `files`, `shapes`), and results to bytes (`results`)."""
