"""Running the same cells on one seed after another, in rounds."""

import time
from dataclasses import replace

from ..results.report import COULD_NOT_RUN, Report
from ..results.rounds import continued
from .journal import Request
from .parent import Progress, run_gate

#: Seconds. Each round starts a new process, and one that is interrupted loses its last cell.
LONGEST_ROUND = 300


def explore(request: Request, seconds: float, progress: Progress) -> Report:
    """Run the request's seed, however long that takes, and then the next while there is time."""
    deadline, first = time.monotonic() + seconds, request.settings.seed
    seeds, report = range(first, first + 1), None
    while seeds:
        start = time.monotonic()
        latest = run_gate(replace(request, seeds=seeds), progress)
        report = continued(report, latest) if report else latest
        report.settings["last_seed"] = seeds[-1]
        if latest.stopped or latest.conclusion()[0] == COULD_NOT_RUN:
            break
        now = time.monotonic()
        each, left = (now - start) / len(seeds), deadline - now
        slowest = max(result.seconds for result in latest.results) / len(seeds)
        # A cell must not be taken for hung because it has many seeds.
        count = min(max(1, LONGEST_ROUND / each), left / each, 1 + request.timeout / (8 * slowest))
        seeds = range(seeds.stop, seeds.stop + int(count))
    assert report is not None
    return report
