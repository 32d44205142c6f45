"""Settings for every test in the checkout. optimcheck's own options come from its plugin."""

import os
import re
from importlib.metadata import version
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]

# The tensors are small, so more threads would only spin, and fight xdist's workers for cores.
os.environ.setdefault("OMP_NUM_THREADS", "1" if "PYTEST_XDIST_WORKER" in os.environ else "2")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def read_default_torch_version():
    """Return the torch version that `./dev` installs."""
    script = Path(__file__).with_name("dev").read_text(encoding="utf-8")
    return re.search(r"^TORCH=torch==(\S+)$", script, re.M)[1]


def pytest_runtest_setup(item):
    # No test states its own version, so that upgrading the default cannot turn it into a skip.
    if item.get_closest_marker("default_torch"):
        required = read_default_torch_version()
        if version("torch").partition("+")[0] != required:
            pytest.skip(f"requires torch {required}, the version that ./dev installs")
