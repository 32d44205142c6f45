"""The test module that the child runs. `recorder` parametrizes it."""

import pytest

from ..core.cell import Cell
from . import recorder


def test_cell(cell: Cell) -> None:
    recorder.results[cell.id] = result = recorder.run_watched(cell)
    if result.fails(cell.settings.strict):
        pytest.fail(result.verdict, pytrace=False)
