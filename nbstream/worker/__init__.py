"""The loop (`worker`) and its parts: start-up, training, scoring, dead letters, saving, and the topic monitor."""
