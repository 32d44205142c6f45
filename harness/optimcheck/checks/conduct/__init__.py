"""Checks of all but the numbers: errors, hooks, side effects and memory."""
