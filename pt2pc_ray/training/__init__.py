"""Objectives, and the one step loop that trains them all."""
