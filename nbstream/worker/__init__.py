"""The loop (`worker`) and its parts: restoring, training, scoring, dead letters, saving, and the topic monitor."""
