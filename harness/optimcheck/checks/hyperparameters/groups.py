"""An option set on a group acts as it does from the constructor, and on that group alone."""

from collections.abc import Iterator
from dataclasses import replace

from optim_db.options import Options

from ...core.cell import Cell
from ...judging.laws import Case, MatchesTwin, MovesWithItsTwin, StaysFinite
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...subjects.events.add_group import AddGroup, with_group_added
from ..shared import builders
from ..shared.registry import check


def one_group(cell: Cell) -> str | None:
    return "it takes one group, with no options of its own" if cell.entry.single_group else None


@check(full=("float32", "bfloat16", "complex64"), unless=[one_group], at_shapes=True)
def groups(cell: Cell) -> Iterator[Case]:
    plainest, fixed = builders.plainest(cell), set(cell.entry.constructor_only)
    if "lr" in plainest and not cell.entry.reference:
        # It may refuse a second lr, but not the one that it already has.
        plain = builders.build(cell, plainest, shapes=[(5, 3)])
        repeated = replace(plain, groups=({"lr": plainest["lr"]},), tags={"set on a group": "lr"})
        same = MatchesTwin("the same lr from the constructor", lambda s: replace(s, groups=({},)))
        yield Case("same-lr", repeated, StaysFinite() if "lr" in fixed else same, refusable=False)
    if cell.entry.coupling == "all":
        # No group can be run alone for comparison, but one that comes late must still work.
        both = _grouped(cell, plainest, {})
        from_the_start = MatchesTwin("both groups from the start", _without_adding)
        yield Case("added", with_group_added(both), StaysFinite())
        yield Case("added-moves", with_group_added(both), MovesWithItsTwin(from_the_start))
        return

    law = MatchesTwin("the same options given to the constructor", group_by_group)
    # However it counts steps or reads a group's options, these hold.
    at_least = [
        MatchesTwin("the first group alone", lambda s: group_by_group(s)[0]),
        MovesWithItsTwin(law),
    ]
    richest = builders.richest(cell)
    # Options that share an axis are valid only together.
    fixed = {name for axis in cell.entry.levels if fixed & axis[0].keys() for name in axis[0]}
    off, on = (
        {k: v for k, v in config.items() if k not in fixed} for config in (plainest, richest)
    )
    # The cases below set all options at once. These say which one is to blame.
    if cell.standalone or cell.is_first_impl:
        for axis in cell.entry.levels:
            for index, level in enumerate(axis[1:], 1):
                scenario = _grouped(cell, plainest, level)
                habit = "group_options" if fixed & level.keys() else None
                yield Case(
                    f"{next(iter(level))}-{index}", scenario, law, habit=habit, otherwise=at_least
                )
    # A group that turns an option off must not be overruled by a truthy default.
    yield Case("all-off", _grouped(cell, richest, off), law)

    scenario = _grouped(cell, plainest, on)
    swapped = tuple(replace(p, group=1 - p.group) for p in scenario.params)
    yield Case("first-group", replace(scenario, params=swapped, groups=scenario.groups[::-1]), law)
    if cell.is_first_impl or not cell.brief:
        params = builders.parameters(cell, [(3, 2)] * 4)
        apart = tuple(replace(param, group=index) for index, param in enumerate(params))
        many = builders.build(cell, plainest, params=apart, groups=({},) * 4)
        yield Case("many", transforms.with_tags(many, {"three groups or more": True}), law)
        idle = transforms.without_grads(scenario, lambda _, name: name != "p1")
        yield Case("idle-group", transforms.with_tags(idle, {"gradient": "none in one group"}), law)
    for label, base, own in (("added", richest, {}), ("added-with-options", plainest, on)):
        added = with_group_added(_grouped(cell, base, own))
        yield Case(label, added, law, habit="step_count", otherwise=at_least)


def _grouped(cell: Cell, options: Options, own: Options) -> Scenario:
    """A group that inherits `options`, and one that sets `own`."""
    two = transforms.in_two_groups(builders.build(cell, options, shapes=[(3,), (5, 3)]))
    return replace(two, groups=({}, own))


def _without_adding(scenario: Scenario) -> Scenario:
    return transforms.without(scenario, AddGroup)


def group_by_group(scenario: Scenario) -> list[Scenario]:
    def alone(index: int, own: Options) -> Scenario:
        members = transforms.only(scenario, [p.name for p in scenario.params if p.group == index])
        members = transforms.with_params(transforms.without(members, AddGroup), group=0)
        return replace(members, options={**scenario.options, **own}, groups=({},))

    return [twin for index, own in enumerate(scenario.groups) if (twin := alone(index, own)).params]
