"""Shapes: the Arrow record, the stored data set, the readers and the synthetic furniture."""
