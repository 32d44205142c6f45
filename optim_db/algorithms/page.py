"""The catalogue as a page of the manual."""

from . import Algorithm, catalogue

_INTRODUCTION = """\
# The catalogue of algorithms

A class with no entry is
[held to the algorithm that it claims](../guides/optimizers.md#holding-a-class-to-its-paper).
There are {count} algorithms, and {confirmed} of them can fail a class.

Each rule is a file in `reference_impls/`. Models wrote them from the authors' code and from what
they knew of the papers, most of which they could not open. A docstring says where a rule follows
the code and not the paper.

**Confirmed against** lists implementations that were run beside the rule and agreed with it, in
some accepted variant. Agreement is on the base rule, and not on every switch. A few agree only at
some settings, which `tests/libraries/test_identify_and_init.py` lists. With fewer than two,
a misfit is inconclusive.

The implementations were written apart from our rule, but many are ports
of the authors' code, and so are not independent of each other.

A **variant** is accepted if the paper offers it, the authors' code has it, or two libraries do that
did not copy each other. Any other difference is a departure. A bare name is a switch that may be on
or off. The column also lists the accepted forms of decay, unless the rule has its own.

| algorithm | rule | source | confirmed against | accepted variants |
|---|---|---|---|---|
"""


def render() -> str:
    algorithms = sorted(catalogue(), key=lambda algorithm: algorithm.name.lower())
    confirmed = sum(algorithm.can_fail for algorithm in algorithms)
    introduction = _INTRODUCTION.format(count=len(algorithms), confirmed=confirmed)
    return introduction + "".join(f"| {' | '.join(_row(each))} |\n" for each in algorithms)


def _row(algorithm: Algorithm) -> list[str]:
    choices = {**algorithm.variants, **({"decay": algorithm.decays} if algorithm.decays else {})}
    variants = (
        f"`{name}`" if set(values) == {False, True} else f"`{name}` ({', '.join(map(str, values))})"
        for name, values in choices.items()
    )
    return [
        algorithm.name,
        f"`{algorithm.rule.__name__}`",
        algorithm.paper,
        ", ".join(algorithm.confirmed) + ("" if algorithm.can_fail else " **(too few)**"),
        ", ".join(variants),
    ]
