"""The few lines that add a class's new options to its shipped entry."""

from typing import Any

from optim_db import DECOUPLED, BadInput, Decay, OptimizerInfo
from optim_db.algorithms.algorithm import CONTEXT
from optim_db.optimizers import DATABASE
from reference_impls.signatures import get_signature

from ...engine.coverage import new_options
from ...inference.probing import probe
from .drafting import flat

_DRAFT = """\
# Drafted by `optimcheck init`. Write the formula, and list this file in pyproject.toml.

from optimcheck import {imports}extended, references


def reference(param, grad, state, *, {names}, **options):
    if {any_is_set}:
        raise NotImplementedError("write the step that this option makes")
    return references.{shipped}(param, grad, state, {passed}**options)


ENTRY = extended(
    {name},
    reference=reference,
    defaults={defaults},
    axes={axes},
    newer_keys={newer_keys},
{changed})
"""


def draft_extension(entry: OptimizerInfo) -> str:
    options = list(new_options(entry)) if entry in DATABASE else []
    if not (options and entry.reference):
        raise BadInput(f"{entry.name} has an entry already; name a class, as module:Class")
    # A reference is given these only if it names them.
    asked = [k for k in CONTEXT if k != "t" and k in get_signature(entry.reference).parameters]
    names = [name for name, *_ in options]
    changed = _changed_fields(entry.optim_cls, options)
    return _DRAFT.format(
        names=", ".join([*names, *asked]),
        any_is_set=" or ".join(
            name if default is False else f"{name} != {flat(default)}"
            for name, default, _ in options
        ).replace("!= None", "is not None"),
        shipped=entry.reference.__name__,
        passed="".join(f"{name}={name}, " for name in asked),
        name=flat(entry.name),
        defaults=flat({name: default for name, default, _ in options}),
        axes=flat({name: [default, value] for name, default, value in options}),
        newer_keys=flat(names),
        changed="".join(f"    {field}={source},\n" for field, source in changed.items()),
        imports="Decay, " if changed.get("decay", "None") != "None" else "",
    )


def _changed_fields(cls: type, options: list[tuple[str, Any, Any]]) -> dict[str, str]:
    """What the shipped entry says that is untrue under a new option, as trial runs show."""
    usual, fields = probe(cls, {}).entry, {}
    for name, default, value in options:
        varied = probe(cls, {name: value}).entry
        if varied.coupling != usual.coupling:
            fields["coupling"] = flat(varied.coupling)
        if varied.decay != usual.decay or varied.decay == Decay(decoupled=name):
            decouples = default is False and varied.decay in (DECOUPLED, Decay(decoupled=name))
            fields["decay"] = f"Decay(decoupled={flat(name)})" if decouples else "None"
    return fields
