"""Networks only: they know nothing of training, storage or parallelism."""
