"""Defects of a learning-rate scheduler alone: with odd options, a tensor lr or a new group."""

from .record import KnownDefect, Match, Sign, containing, differs, raises

DIVIDES_BY_ZERO = raises("ZeroDivisionError")
REPLACES = Sign("keeps_the_tensor")
LONGER = ["CosineAnnealingWarmRestarts", "ReduceLROnPlateau", "SequentialLR"]
#: They list a value for each group when they are built.
LISTING = [
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "LambdaLR",
    "MultiplicativeLR",
    "SequentialLR",
]
ADDED = {"add_param_group": True}
ADD_FIRST = "Add every group before you build the scheduler."

DEFECTS = [
    KnownDefect(
        "zero-total-iters",
        title="A schedule with total_iters=0 stays at its first rate for ever",
        category="wrong",
        optimizers=["ConstantLR", "LinearLR", "PolynomialLR"],
        cause=(
            "The first step applies the starting factor, and no later one takes it away. So a "
            "warm-up of no steps leaves the lr low for the whole run."
        ),
        workaround="Leave out a scheduler that has no steps.",
        reproducer="""
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            scheduler = torch.optim.lr_scheduler.LinearLR(optimizer, 0.25, total_iters=0)
            for _ in range(3):
                scheduler.step()
            assert optimizer.param_groups[0]["lr"] == 1
        """,
        setup={"total_iters": 0},
        found_by="extremes",
        matches=[Match(facts={"edge": "total_iters=0"}, signs=[differs("lr")])],
        unchecked="The rates with that option.",
    ),
    KnownDefect(
        "constant-lr-zero-factor",
        title="ConstantLR takes factor=0, and crashes when it ends",
        category="crash",
        optimizers=["ConstantLR"],
        cause=(
            "It gets back to the base lr by dividing by the factor. From 2.16 on, torch documents "
            "this limit and raises ValueError, but still only at step `total_iters`."
        ),
        documented_since="2.16",
        workaround="Use `LambdaLR`, or a tiny factor.",
        reproducer="""
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            torch.optim.lr_scheduler.ConstantLR(optimizer, 0.0, total_iters=1).step()
        """,
        setup={"factor": 0},
        found_by="extremes",
        matches=[
            Match(before="2.16", facts={"edge": "factor=0.0"}, signs=[DIVIDES_BY_ZERO]),
            Match(
                since="2.16",
                facts={"edge": "factor=0.0"},
                signs=[raises("ValueError: undoing multiplying by a factor of 0")],
            ),
        ],
    ),
    KnownDefect(
        "cycle-without-rise",
        title="OneCycleLR and CyclicLR crash if the lr has no steps to rise in",
        category="crash",
        optimizers=["CyclicLR", "OneCycleLR"],
        cause=(
            "They divide by the length of the first phase. For OneCycleLR that is 0 when "
            "`pct_start * total_steps` is 1."
        ),
        workaround="Give the first phase at least one step more.",
        reproducer="""
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0, momentum=0.9)
            with contextlib.suppress(ValueError):
                torch.optim.lr_scheduler.OneCycleLR(optimizer, 1.0, total_steps=10, pct_start=0.1)
        """,
        setup={"step_up_ratio": 0},
        found_by="extremes",
        matches=[
            Match(
                facts={"edge": {"pct_start=0.1", "step_size_up=0, step_size_down=3"}},
                signs=[DIVIDES_BY_ZERO],
            )
        ],
    ),
    KnownDefect(
        "scheduler-replaces-tensor-lr",
        title="A scheduler replaces an lr that is a tensor, in place of writing to it",
        category="wrong",
        optimizers=LONGER,
        fixed="2.10",
        cause=(
            "A step that was captured in a CUDA graph reads the first tensor, and so never sees "
            "the schedule. Before 2.4, every scheduler does this."
        ),
        workaround="Keep the tensor. After each step, copy the new lr into it and put it back.",
        reproducer="""
            lr = torch.tensor(1.0)
            optimizer = torch.optim.Adam([torch.ones(1)], lr=lr)
            torch.optim.lr_scheduler.CosineAnnealingWarmRestarts(optimizer, 4).step()
            assert optimizer.param_groups[0]["lr"] is lr
        """,
        condition="a compiled or captured step holds the lr",
        setup={"given as a tensor": containing("lr")},
        found_by="tensor_lr",
        matches=[
            Match(signs=[REPLACES]),
            Match(optimizers=["LRScheduler"], before="2.4", signs=[REPLACES]),
        ],
    ),
    KnownDefect(
        "scheduler-skips-added-group",
        title="Some schedulers leave a group that is added later at its first lr",
        category="wrong",
        optimizers=LISTING,
        fixed="2.10",
        report=79888,
        cause="They pair the groups with a list made at the start, and stop at its end.",
        workaround=ADD_FIRST,
        reproducer="""
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda epoch: 0.5**epoch)
            optimizer.add_param_group({"params": [torch.ones(1)]})
            with contextlib.suppress(ValueError):
                scheduler.step()
                assert optimizer.param_groups[1]["lr"] == 0.5
        """,
        condition="you call `add_param_group`",
        found_by="groups",
        matches=[Match(facts=ADDED, signs=[differs("lr of group 1")])],
        unchecked="The rates after that group's first wrong one.",
    ),
    KnownDefect(
        "scheduler-added-group",
        title="Some schedulers crash after add_param_group, with an error about zip()",
        category="crash",
        optimizers=LISTING,
        since="2.10",
        cause="They pair the groups with a list made at the start, which is now too short.",
        workaround=ADD_FIRST,
        reproducer="""
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda epoch: 0.5**epoch)
            optimizer.add_param_group({"params": [torch.ones(1)]})
            scheduler.step()
        """,
        condition="you call `add_param_group`",
        found_by="groups",
        matches=[Match(facts=ADDED, signs=[raises(r"ValueError: zip\(\) argument")])],
    ),
    KnownDefect(
        "plateau-added-group",
        title="ReduceLROnPlateau crashes at its first reduction after add_param_group",
        category="crash",
        optimizers=["ReduceLROnPlateau"],
        fixed="2.6",
        report=104361,
        cause="It lists `min_lr` for each group when it is built.",
        workaround=ADD_FIRST,
        reproducer="""
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=0)
            optimizer.add_param_group({"params": [torch.ones(1)]})
            for _ in range(2):
                scheduler.step(1.0)
        """,
        condition="you call `add_param_group`",
        found_by="groups",
        matches=[Match(facts=ADDED, signs=[raises("IndexError")])],
    ),
    KnownDefect(
        "plateau-last-lr",
        title="ReduceLROnPlateau has no last lr before its first step",
        category="crash",
        optimizers=["ReduceLROnPlateau"],
        fixed="2.3",
        cause="Only `step` sets what `get_last_lr` returns.",
        workaround="Read the lr from `optimizer.param_groups`.",
        reproducer="""
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer).get_last_lr()
        """,
        condition="you call `get_last_lr` before the first step",
        found_by="last_lr",
        matches=[Match(signs=[raises("has no attribute '_last_lr'")])],
    ),
]
