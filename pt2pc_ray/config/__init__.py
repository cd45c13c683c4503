"""Validated settings, presets and recipes."""
