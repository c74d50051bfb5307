"""What a model knows, and what it shows to be wrong with its data."""
