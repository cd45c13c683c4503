"""All of Ray: start-up, prepare, train, sweep and evaluate."""
