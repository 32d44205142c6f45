"""Checks of the ways in which one rule can be run: foreach, fused, captured, compiled."""
