"""Checks of learning-rate schedulers."""
