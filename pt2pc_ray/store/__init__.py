"""Versioned folders, local or remote, that appear whole or not at all."""
