"""From what a user names to the entries that are run."""

import contextlib
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from optim_db import AverageInfo, BadInput, Entry, OptimizerInfo, SchedulerInfo, codes
from optim_db.loading import get_attribute, load
from optim_db.names import Absent, require_known
from optim_db.optimizers import BY_NAME
from optim_db.options import Options

from ..common_optimizers import entry_from, is_pytorch_entry
from ..core import memory
from ..core.caches import Caches
from ..core.errors import HarnessError
from ..core.forking import Death
from ..core.project import PYPROJECT
from ..core.wording import printable
from ..formulas.holding import claim_of
from ..formulas.schedules import with_its_schedule
from ..inference import averages, schedulers
from ..inference.probing import Inferred, infer
from ..inference.support import unusable
from ..results.verdicts import NO_MEMORY, OUT_OF_MEMORY
from ..subjects.host import torch_state
from . import copies, coverage
from .database import SHIPPED, database, declared, validate_declarations
from .discovery import find_in_submodules, find_members, is_an_entry

# An address may end in these: `--kwargs`, and a mark that trial runs are not safe.
KWARGS, UNPROBED = "+{", "+unprobed"
#: All that an address with that mark tells of them.
_SOME_DEATH = Death(codes.DIED, "a trial run crashed or hung the process")


class Target(NamedTuple):
    #: What finds the entry again on a command line.
    address: str
    entry: Any
    #: For a class that has no entry: what was assumed, and what could not be checked.
    notes: Sequence[str] = ()


#: Called with a class's address before it is first run. Gives how an earlier try died, if one did.
BeforeProbing = Callable[[str], Death | None]


def resolve(names: Sequence[str]) -> list[Target]:
    """Find the targets. Each name is an entry's, `module:Name`, a module, or a .py file."""
    return resolved(addresses(names))


def resolved(
    found: Mapping[str, Any],
    before_probing: BeforeProbing = lambda _: None,
    errors: list[str] | None = None,
    memory_limit: float | None = None,
) -> list[Target]:
    """With `errors`, one of ours in probing a class is added there, and the others go on.

    Probing a class may allocate `memory_limit` bytes; by default, as many as a cell of the gate.
    """

    def target_for(address: str, item: Any) -> Target:
        try:
            return _probe_within_limit(address, item, before_probing, memory_limit)
        except HarnessError as error:
            if errors is None:
                raise
            errors.append(f"{address}: {error}")
            return _create_unchecked_target(address, item, str(error))

    targets = [target_for(address, item) for address, item in found.items()]
    return _named_apart([t for own in targets for t in (own, *_new_options(own, target_for))])


def _probe_within_limit(
    address: str, item: Any, before_probing: BeforeProbing, memory_limit: float | None = None
) -> Target:
    """Return the target for `item`. If probing exceeds `memory_limit`, all its cells skip."""
    try:
        with memory.limited(memory_limit or memory.default_limit("gate")):
            return _target(address, item, before_probing)
    except (MemoryError, RuntimeError, HarnessError) as error:
        if not memory.ran_out(f"{type(error).__name__}: {error}"):
            raise
    return _create_unchecked_target(address, item, NO_MEMORY.reason)


def _create_unchecked_target(address: str, item: Any, reason: str) -> Target:
    notes: list[str] = []
    cls = getattr(item, "optim_cls", item)
    return Target(address, unusable(_bare(cls), reason, notes), notes)


def _bare(item: Any) -> Any:
    if averages.is_an_average(item):
        return AverageInfo(item)
    return SchedulerInfo(item) if schedulers.is_a_scheduler(item) else OptimizerInfo(item)


def _new_options(target: Target, target_for: Callable[[str, Any], Target]) -> Iterator[Target]:
    """For each option that torch has added since its entry, the class probed with that set."""
    entry = target.entry
    if entry.name in BY_NAME and str(entry.target).startswith("torch.optim:") and not target.notes:
        for name, _, value in coverage.new_options(entry):
            address = f"{entry.target}+{json.dumps({name: value}, separators=(',', ':'))}"
            probed = target_for(address, entry.optim_cls)
            yield probed._replace(entry=replace(probed.entry, name=f"{entry.name}+{name}"))


def addresses(
    names: Sequence[str], absent: list[str] | None = None, warnings: list[str] | None = None
) -> dict[str, Any]:
    """Each entry or class once, under the first address that reaches it. Nothing is run.

    With `absent`, a name that stands for nothing is added there, and is no error. What was left
    out of a module is added to `warnings`; without that list, it is printed to standard error.
    """
    import_warnings: list[str] = []
    found: dict[int, tuple[str, Any]] = {}
    files = [Path(source) for name in names if (source := _source_of(name)[0]).endswith(".py")]
    try:
        known = database(import_warnings)
        for name in names or known:
            try:
                for address, item in _members(name, known, import_warnings).items():
                    found.setdefault(id(item), (address, item))
            except Absent:
                if absent is None:
                    raise
                absent.append(name)
        _import_classes(item for _, item in found.values())
        if absent is None:
            validate_declarations(import_warnings)
    finally:  # the wrong copy may be why a name was not found
        modules = [_source_of(name)[0] for name in names]
        modules += _get_module_names(item for _, item in found.values())
        copies.require_no_other(files, modules)
    for warning in dict.fromkeys(import_warnings):
        if warnings is None:
            print(printable(f"Warning: {warning}"), file=sys.stderr)
        else:
            warnings.append(warning)
    return dict(found.values())


def targets_of(optimizers: Iterable[Any]) -> list[Target]:
    """The targets for entries and classes, as the Python API is given them."""
    distinct = {id(item): _checked(repr(item), item) for item in optimizers}.values()
    _import_classes(distinct)
    copies.require_no_other(modules=_get_module_names(distinct))
    validate_declarations([])
    return _named_apart(
        [_probe_within_limit(_address_of(item), item, lambda _: None) for item in distinct]
    )


def _import_classes(items: Iterable[Any]) -> None:
    for item in items:
        with contextlib.suppress(BadInput):  # the plan says what is wrong, or skips it
            getattr(item, "optim_cls", None)


def _get_module_names(items: Iterable[Any]) -> list[str]:
    """Return the modules that define `items`, or the classes of those that are entries."""
    targets = (
        item.target if isinstance(item, Entry) else getattr(item, "optim_cls", item)
        for item in items
    )
    return [
        target.rpartition(":")[0] if isinstance(target, str) else target.__module__
        for target in targets
    ]


def _source_of(name: str) -> tuple[str, str]:
    """The module or file of an address, and the name in it if there is one."""
    place = name.removesuffix(UNPROBED).partition(KWARGS)[0]
    source, _, attribute = place.rpartition(":")
    return (place, "") if place.endswith(".py") or not source else (source, attribute)


def _members(name: str, known: Mapping[str, Any], import_warnings: list[str]) -> dict[str, Any]:
    if name in known:
        return {_in_torch(known[name]) if isinstance(known[name], type) else name: known[name]}
    if (entry := known.get(name.partition(KWARGS)[0])) is not None:  # a name with --kwargs
        return {name: entry.optim_cls if entry in SHIPPED else entry}
    source, attribute = _source_of(name)
    whole = not attribute
    module = load(source, names=known if whole else ())
    if whole:
        warning_count = len(import_warnings)
        found = find_members(module, import_warnings)
        members = {f"{source}:{key}": item for key, item in found.items()}
        members = members or find_in_submodules(module, import_warnings)
        if not members:
            summary = f"{source} has no entry, and no optimizer, scheduler or average"
            raise Absent("\n".join([summary, *import_warnings[warning_count:]]))
        return members
    if get_attribute(module, attribute) is None:
        if (local := Path(f"{source}.py")).is_file() and str(local.resolve()) != module.__file__:
            raise BadInput(
                f"{source} was imported from {module.__file__}, which has no {attribute}. "
                f"For the file in this folder, write {local}:{attribute}"
            )
        found = find_members(module, [])
        require_known(f"name in {source}", [attribute], found, Absent)
        return {name: found[attribute]}
    return {name: _checked(name, getattr(module, attribute))}


def _in_torch(cls: type) -> str:
    home = "torch.optim" if hasattr(torch.optim, cls.__name__) else cls.__module__
    return f"{home}:{cls.__name__}"


def _prober(item: Any) -> Callable[[Any, Options], tuple[Entry, list[str]]] | None:
    """What makes an entry for it, if it is a scheduler or an average."""
    if schedulers.is_a_scheduler(item):
        return _scheduler_entry
    return averages.probe if averages.is_an_average(item) else None


def is_of_an_optimizer(item: Any) -> bool:
    return item.kind == "optimizer" if isinstance(item, Entry) else not _prober(item)


def _scheduler_entry(item: Any, kwargs: Options) -> tuple[Entry, list[str]]:
    entry, notes = schedulers.probe(item, kwargs)
    if entry.reference or entry.skips or ((row := declared(item)) and not row.algorithm):
        return entry, notes
    return with_its_schedule(entry, _address_of(item), row and row.algorithm), notes


def _target(address: str, item: Any, before_probing: BeforeProbing) -> Target:
    _, separator, rest = address.removesuffix(UNPROBED).partition(KWARGS)
    try:
        given = json.loads("{" + rest) if separator else {}
    except json.JSONDecodeError:
        raise BadInput(f"{address}: what follows + is not a JSON object") from None
    kwargs = {k: tuple(v) if isinstance(v, list) else v for k, v in given.items()}
    require_takes_kwargs(item, kwargs)
    if isinstance(item, Entry):
        return Target(address, item)
    death = _SOME_DEATH if address.endswith(UNPROBED) else before_probing(address)
    if death and death.code == OUT_OF_MEMORY:
        return _create_unchecked_target(address, item, death.symptom)
    if probe := _prober(item):
        if death:
            raise HarnessError(f"its trial runs ended the process: {death.symptom}")
        with torch_state.isolated(), Caches.own():
            return Target(address, *probe(item, kwargs))
    if is_pytorch_entry(item):
        return with_claim(address, entry_from(item))
    address = address.removesuffix(UNPROBED) + UNPROBED if death else address
    return with_claim(address, infer(item, kwargs, death, inherits=not declared(item)))


def with_claim(address: str, inferred: Inferred) -> Target:
    place, (entry, notes, probed) = address.partition(KWARGS)[0], inferred
    if not probed:
        return Target(address, entry, notes)
    try:
        with torch_state.isolated(), Caches.own():
            claim = claim_of(entry, place, declared(entry.optim_cls))
            return Target(address, replace(entry, claim=claim), notes)
    except BadInput as error:
        raise BadInput(f"{PYPROJECT}, [tool.optimcheck.algorithms], {place}: {error}") from error
    except Exception as error:
        raise HarnessError(f"fitting failed: {type(error).__name__}: {error}") from error


def require_takes_kwargs(item: Any, kwargs: Options | None) -> None:
    if kwargs and is_an_entry(item):
        raise BadInput(f"--kwargs is for a class; entry {item.name} can set kwargs= itself")


def _checked(name: str, item: Any) -> Any:
    if not (
        is_an_entry(item) or _prober(item) or (isinstance(item, type) and hasattr(item, "step"))
    ):
        raise BadInput(
            f"{name} is neither an OptimizerInfo nor an optimizer class, scheduler or average"
        )
    return item


def _address_of(item: Any) -> str:
    """Where a later process can find the object: the database, or a module that holds it."""
    if not isinstance(item, type) and is_an_entry(item):
        if item in SHIPPED:
            return str(item.name)
        homes = (
            (module, key)
            for module in reversed(list(sys.modules.values()))
            for key, value in list(getattr(module, "__dict__", {}).items())
            if value is item
        )
        module, key = next(homes, (None, item.name))
    else:
        module = sys.modules.get(getattr(item, "__module__", ""))
        key = getattr(item, "__name__", repr(item))
    file = Path(getattr(module, "__file__", None) or "/")
    loose = file.is_relative_to(Path.cwd()) and not getattr(module, "__package__", "")
    if loose and "site-packages" not in file.parts:
        return f"{file.relative_to(Path.cwd()).as_posix()}:{key}"
    return f"{module.__name__}:{key}" if module else key


def _named_apart(targets: list[Target]) -> list[Target]:
    """The targets, with its module in the name of each class that shares its name."""
    shared = Counter(target.entry.name for target in targets)
    for index, (_, entry, notes) in enumerate(targets):
        if notes and shared[entry.name] > 1:
            name = f"{entry.optim_cls.__module__}.{entry.name}"
            targets[index] = targets[index]._replace(entry=replace(entry, name=name))
    for name, count in Counter(target.entry.name for target in targets).items():
        if count > 1:
            raise BadInput(f"{count} entries are named {name}; give each its own with name=")
    return targets
