"""Checks of saving and loading."""
