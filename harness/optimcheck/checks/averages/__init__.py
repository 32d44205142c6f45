"""Checks of running averages of a model's weights."""
