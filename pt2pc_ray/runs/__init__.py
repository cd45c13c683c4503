"""A run on disk: its manifest, its checkpoints, and generating from it."""
