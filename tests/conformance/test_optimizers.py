"""The gate: every entry of the database against every check, on the installed torch."""

from optimcheck import AVERAGES, DATABASE, SCHEDULERS, parametrize_with_checks


@parametrize_with_checks([*DATABASE, *SCHEDULERS, *AVERAGES])
def test(optimizer, check):
    check(optimizer)
