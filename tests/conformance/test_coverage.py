"""An optimizer or a keyword of the installed torch that no entry covers."""

import warnings

from optim_db.defects.record import NEWEST
from optim_db.releases import version
from optimcheck.engine import coverage
from optimcheck.engine.targets import resolve
from optimcheck.subjects.host.machine import BUILD


def test_the_database_covers_the_installed_torch(request):
    gaps = coverage.uncovered_options(resolve([]))
    verified = version(BUILD).release[:2] <= version(NEWEST).release
    if verified or request.config.getoption("--optimcheck-strict"):
        assert not gaps
    # A later release may add what no entry could know of.
    for gap in gaps:
        warnings.warn(f"not covered: {gap}", stacklevel=1)
