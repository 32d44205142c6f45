"""Scenarios: what to do to an optimizer, as plain, seeded data."""
