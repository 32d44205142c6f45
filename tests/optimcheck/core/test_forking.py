import functools
import multiprocessing
import os
import pickle
import select
import signal
import subprocess
import sys
import time

import pytest

from optimcheck.core.forking import Team, forked, forked_each


@pytest.fixture
def new_children():
    """The gate's own items keep their ranks for as long as pytest runs."""
    others = set(multiprocessing.active_children())
    return lambda: set(multiprocessing.active_children()) - others


def test_results_come_in_order_and_a_death_costs_one():
    calls = [
        (lambda: time.sleep(0.2) or "slow", 60),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), 60),
        (lambda: time.sleep(60), 0.1),
        (lambda: "quick", 60),
    ]
    slow, killed, hung, quick = forked_each(calls, at_once=3)
    assert (slow, killed.code, hung.code, quick) == ("slow", "died", "hung", "quick")


def test_an_exception_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        forked(lambda: 1 / 0, 60)


def test_no_process_outlives_a_caller_that_stops_early(new_children):
    results = forked_each([(lambda: 1, 60), (lambda: time.sleep(60), 60)], at_once=2)
    assert next(results) == 1
    results.close()
    assert not new_children()


def test_no_fork_outlives_a_caller_that_is_killed():
    code = """
import os, re
from optimcheck.core.forking import forked, forked_each

def hang():
    os.write(1, b"%d\\n" % os.getpid())
    re.match("(a*)*b", "a" * 99)  # it keeps the interpreter's lock

def calls():
    yield hang, 600
    yield lambda: forked(hang, 600), 600
    os.write(1, b"0\\n")

list(forked_each(calls(), at_once=3))
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as caller:
        hung = {int(caller.stdout.readline()) for _ in range(3)} - {0}
        caller.kill()
        # The pipe ends with the last process that holds it.
        if not (ended := select.select([caller.stdout], [], [], 60)[0]):
            for pid in hung:
                os.kill(pid, signal.SIGKILL)
    assert ended


def test_a_team_stays_for_the_next_call_unless_one_dies(new_children):
    team = Team([os.getpid] * 2, 60, "fork")
    first = team.results(lambda _: False)
    team.call(pickle.dumps(os.getpid), 60)
    assert team.results(lambda _: False) == first
    team.call(pickle.dumps(functools.partial(os._exit, 1)), 60)
    assert [death.code for death in team.results(lambda _: False).values()] == ["died"]
    assert not new_children()
