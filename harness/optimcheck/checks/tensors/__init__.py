"""Checks of what parameters and gradients may be: their dtypes, shapes, strides and neighbours."""
