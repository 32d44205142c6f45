"""Cases whose tensors have gaps, or strides that differ."""

from ...core.cell import Cell
from ...judging.laws import Law, ObeysOrRefuses


def unless_refused(cell: Cell, law: Law) -> Law:
    """The law for such a case, which allows the refusal that the implementation declares."""
    pattern = cell.implementation.stride_refusal
    return ObeysOrRefuses(law, pattern) if pattern and cell.device != "cpu" else law
