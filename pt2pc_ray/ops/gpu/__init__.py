"""Triton kernels, for float32. They run only under PT2PC_KERNELS=triton, until they have passed on a card."""
