"""Pure functions from shapes to scores."""
