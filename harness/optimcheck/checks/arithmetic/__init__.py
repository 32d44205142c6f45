"""Checks of what a step computes."""
