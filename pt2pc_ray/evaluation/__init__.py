"""An evaluation as independent pieces: planning, scoring and summing them."""
