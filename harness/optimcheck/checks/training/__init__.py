"""Checks of the optimizer inside a training loop."""
