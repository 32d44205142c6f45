import pytest

from optimcheck.inference.probing import probe
from optimcheck.subjects.host import torch_state


@pytest.fixture
def probed():
    """The entry and the notes for a class, whatever its base."""

    def run(cls, **kwargs):
        with torch_state.isolated():
            return probe(cls, kwargs)

    return run
