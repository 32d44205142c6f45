"""Habits of torch.optim that other optimizers need not share.

An entry promises them all, but for those that it lists under `conventions`. Departing from one
of those is reported as a convention, and fails only a strict run.
"""

from typing import NamedTuple


class Habit(NamedTuple):
    #: What an optimizer does that departs from it.
    departure: str
    #: An exception is a way of departing from it, and not a fault all the same.
    may_raise: bool = True
    #: So is another result.
    may_differ: bool = True


HABITS = {
    "gradients": Habit("overwrites gradients, or keeps them as state", may_raise=False),
    "version_counter": Habit("updates `.data`, which autograd does not see", may_raise=False),
    "step_count": Habit("counts steps by group or overall, not by parameter", may_raise=False),
    "group_options": Habit("reads some options from the constructor alone", may_raise=False),
    "kernels": Habit("may run another implementation than the one asked for", may_raise=False),
    "decay": Habit("decays, on some data, otherwise than `decay` says", may_raise=False),
    "complex": Habit("treats complex parameters in its own way"),
    "conj_views": Habit("does not take conjugate views", may_differ=False),
    "empty_parameters": Habit("does not take parameters with no elements", may_differ=False),
    "copying": Habit("raises after deepcopy or pickle", may_differ=False),
    "names": Habit("does not take named parameters, or does not keep their names"),
    "printing": Habit("has a `repr` that fails, or leaves out options"),
    "closure": Habit("handles a closure in its own way"),
    "hooks": Habit("fires hooks, or zeroes gradients, in its own way"),
    "errors": Habit("meets bad input in its own way"),
    "refusals": Habit("may refuse an input on first meeting it, which skips that case"),
}

#: Those of torch's schedulers and of its average. Only an entry with `like_torch` promises them.
OF_ROUTINES = {
    "tensor_lr": Habit("replaces a tensor lr, which a captured CUDA graph would not see"),
    "added_groups": Habit("does not schedule a group that is added later"),
    "composition": Habit("has a `step` of its own, and goes wrong inside `SequentialLR`"),
    "reference_cycles": Habit("keeps the optimizer alive until the garbage collector runs"),
    "small_updates": Habit("is an average that stalls in half precision"),
}
