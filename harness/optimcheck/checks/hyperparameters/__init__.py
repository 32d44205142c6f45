"""Checks of options: their defaults, their values, and changing them."""
