"""Judging what an optimizer did, with tolerances that are derived and never tuned."""
