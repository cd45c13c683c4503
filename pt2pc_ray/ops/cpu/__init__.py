"""Numba kernels on NumPy arrays. Nothing here imports torch."""
