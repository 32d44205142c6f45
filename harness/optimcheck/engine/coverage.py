"""What the installed code has, and no entry covers."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from optim_db import OptimizerInfo

from ..checks.shared.variations import other_values
from ..inference.guesses import is_plain
from ..subjects.code.signature import IMPL_KEYWORDS, annotation, keywords, parameters_of
from ..subjects.host.machine import installed
from ..subjects.subject import subject_of


def uncovered_options(targets: Iterable[tuple[str, OptimizerInfo, Sequence[str]]]) -> list[str]:
    """The options that no entry sets. A probed class lists its own among its assumptions."""
    gaps = []
    for address, declared, notes in targets:
        if notes and declared.skips_everything:
            gaps.append(f"{declared.name}, as {declared.skips[0].reason}")
        elif notes and address == f"torch.optim:{declared.name}":
            gaps.append(f"torch.optim.{declared.name} has no entry, so it was probed")
        elif not notes and (entry := installed(declared)) and (names := unset(entry)):
            gaps.append(
                f"{entry.name} takes {', '.join(names)}, which its entry never sets, "
                "so the formula for that was not checked"
            )
    return gaps


def new_options(declared: OptimizerInfo) -> Iterator[tuple[str, Any, Any]]:
    """Each option that an entry does not know of, with its default and another value."""
    if not (entry := installed(declared)):
        return
    for name in unset(entry):
        default, kind = keywords(entry.optim_cls)[name], annotation(entry.optim_cls, name)
        values = (x.options[name] for x in other_values(entry, name, default, kind))
        if name not in (*entry.defaults, *IMPL_KEYWORDS):
            whole = type(default) is int and "float" not in kind
            for value in [default + 3] if whole else list(filter(is_plain, values))[:1]:
                yield name, default, value


def unset(entry: Any) -> list[str]:
    """The keywords that no case sets. Being declared is not enough."""
    if not isinstance(entry, OptimizerInfo):
        given = [entry.kwargs, *entry.edges, *(axis[0] for axis in entry.levels)]
        # The checks set the first two themselves, and the third only prints.
        set_ = {"last_epoch", "device", "verbose", "optimizer"}.union(*given)
        return [name for name in [*parameters_of(entry.optim_cls)][1:] if name not in set_]
    varied = [
        *(level for axis in entry.levels for level in axis),
        *entry.edges,
        *entry.effective,
        *(i.kwargs for i in entry.impls),
    ]
    covered = {
        *map(str, entry.modes),
        *(name for options in varied for name in subject_of(entry).arguments(options)),
    }
    return [name for name in keywords(entry.optim_cls) if name not in covered]
