"""The papers as written: dense, recursive, one tree at a time. The oracle and the baseline; never slow it down.

Tensors have the released names, so released weights load as they are.
"""
