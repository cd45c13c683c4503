"""Part trees: labels, parsing, canonical form, flat batches and edit distance."""
