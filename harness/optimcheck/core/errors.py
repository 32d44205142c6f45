"""Faults that are not the optimizer's."""

INTERNAL_ERROR = "internal error in optimcheck, not a failure of the code under test"


class HarnessError(Exception):
    """The harness or the machine could not do its part. That is status 2, and never a finding."""


class InapplicableCase(Exception):
    """A case turned out, while it ran, not to apply to its subject. It is skipped."""
