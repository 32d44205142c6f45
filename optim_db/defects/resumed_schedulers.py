"""Defects in resuming a learning-rate scheduler."""

from .record import KnownDefect, Match, at_least, differs, raises

BY_LAST_EPOCH = {"resumed by": "last_epoch"}
WHERE_IT_CHANGES = {**BY_LAST_EPOCH, "where the lr changes": True}
USE_STATE_DICTS = (
    "Leave `last_epoch` alone. Build the scheduler, and then load the state dicts of both the "
    "optimizer and the scheduler."
)
AFTERWARDS = "The rates of a run that is resumed in that way, at those steps."

DEFECTS = [
    KnownDefect(
        "last-epoch-repeats-boundary",
        title="Resuming with last_epoch at a boundary applies its factor twice",
        category="wrong",
        optimizers=["StepLR", "MultiStepLR", "ConstantLR"],
        cause=(
            "The constructor makes a step, which multiplies the group's lr. The lr that was loaded "
            "has been multiplied already."
        ),
        workaround=USE_STATE_DICTS,
        reproducer="""
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1, gamma=0.5)
            optimizer.step()
            scheduler.step()
            torch.optim.lr_scheduler.StepLR(optimizer, 1, gamma=0.5, last_epoch=0)
            assert optimizer.param_groups[0]["lr"] == 0.5
        """,
        condition="you resume with `last_epoch`",
        found_by="resume",
        matches=[Match(facts=WHERE_IT_CHANGES, signs=[differs("lr")])],
        unchecked=AFTERWARDS,
    ),
    KnownDefect(
        "last-epoch-repeats-step",
        title="Resuming with last_epoch decays the lr once too often",
        category="wrong",
        optimizers=["ExponentialLR", "LinearLR", "MultiplicativeLR", "PolynomialLR"],
        fixed="2.8",
        report=102261,
        cause="The constructor makes a step from the lr that was loaded, which has had that step.",
        workaround=USE_STATE_DICTS,
        reproducer="""
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
            optimizer.step()
            scheduler.step()
            torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5, last_epoch=0)
            assert optimizer.param_groups[0]["lr"] == 0.5
        """,
        condition="you resume with `last_epoch`",
        found_by="resume",
        matches=[Match(facts=WHERE_IT_CHANGES, signs=[differs("lr")])],
        unchecked=AFTERWARDS,
    ),
    KnownDefect(
        "warm-restarts-last-epoch",
        title="CosineAnnealingWarmRestarts, resumed with last_epoch, forgets its restarts",
        category="wrong",
        optimizers=["CosineAnnealingWarmRestarts"],
        cause=(
            "It takes `last_epoch` for the position in the first period, and counts one restart at "
            "most. Later in a run, the position or the period's length is wrong."
        ),
        workaround=USE_STATE_DICTS,
        reproducer="""
            Restarts = torch.optim.lr_scheduler.CosineAnnealingWarmRestarts
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            scheduler = Restarts(optimizer, 2, T_mult=2)
            for _ in range(7):
                scheduler.step()
            lr = optimizer.param_groups[0]["lr"]
            Restarts(optimizer, 2, T_mult=2, last_epoch=6)
            assert optimizer.param_groups[0]["lr"] == lr
        """,
        condition="you resume with `last_epoch`",
        setup={"T_0": bool},
        found_by="resume",
        matches=[
            Match(
                facts={**BY_LAST_EPOCH, "T_0": period, "stop": at_least(2 * period)},
                signs=[differs("lr")],
            )
            for period in (2, 4)
        ],
        unchecked="The rates of a run that is resumed in that way, after twice `T_0` steps.",
    ),
    KnownDefect(
        "swalr-last-epoch",
        title="SWALR, resumed with last_epoch, starts its annealing again",
        category="wrong",
        optimizers=["SWALR"],
        cause="It goes by its own count of steps, which `last_epoch` does not set.",
        workaround=USE_STATE_DICTS,
        reproducer="""
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            torch.optim.swa_utils.SWALR(optimizer, 0.0, anneal_epochs=2).step()
            torch.optim.swa_utils.SWALR(optimizer, 0.0, anneal_epochs=2, last_epoch=0).step()
            assert optimizer.param_groups[0]["lr"] == 0
        """,
        condition="you resume with `last_epoch`",
        found_by="resume",
        matches=[Match(facts=WHERE_IT_CHANGES, signs=[differs("lr")])],
        unchecked="The rates of a run that is resumed in that way while it anneals.",
    ),
    KnownDefect(
        "sequential-lr-last-epoch",
        title="SequentialLR, resumed with last_epoch, goes back to its first rate",
        category="wrong",
        optimizers=["SequentialLR"],
        report=162591,
        cause="It sets its own count, but starts each of its parts from the beginning.",
        workaround=USE_STATE_DICTS,
        reproducer="""
            schedulers = torch.optim.lr_scheduler
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)

            def build(last_epoch):
                parts = [schedulers.ConstantLR(optimizer, f, 9) for f in (0.25, 0.5)]
                return schedulers.SequentialLR(optimizer, parts, [1], last_epoch)

            build(-1).step()
            build(0)
            assert optimizer.param_groups[0]["lr"] == 0.5
        """,
        condition="you resume with `last_epoch`",
        found_by="resume",
        matches=[Match(facts=BY_LAST_EPOCH, signs=[differs("lr")])],
        unchecked="The rates of a run that is resumed in that way.",
    ),
    KnownDefect(
        "cyclic-lr-last-epoch-momentum",
        title="CyclicLR, resumed with last_epoch, cycles the momentum from the wrong base",
        category="wrong",
        optimizers=["CyclicLR"],
        fixed="2.3",
        cause="It takes the group's current momentum for `base_momentum`.",
        workaround=USE_STATE_DICTS,
        reproducer="""
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0, momentum=0.9)
            torch.optim.lr_scheduler.CyclicLR(optimizer, 0.1, 1.0, 2).step()
            momentum = optimizer.param_groups[0]["momentum"]
            torch.optim.lr_scheduler.CyclicLR(optimizer, 0.1, 1.0, 2, last_epoch=0)
            assert optimizer.param_groups[0]["momentum"] == momentum
        """,
        condition="you resume with `last_epoch`",
        found_by="resume",
        matches=[
            Match(facts={**BY_LAST_EPOCH, "cycle_momentum": True}, signs=[differs("momentum")])
        ],
        unchecked="The later steps of a run that is resumed in that way, and cycles its momentum.",
    ),
    KnownDefect(
        "cyclic-lr-loads-once",
        title="CyclicLR cannot load the same state dict twice",
        category="crash",
        optimizers=["CyclicLR"],
        cause="`load_state_dict` removes a key from the dict that it is given.",
        workaround="Load a copy: `scheduler.load_state_dict(dict(state))`.",
        reproducer="""
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0, momentum=0.9)
            scheduler = torch.optim.lr_scheduler.CyclicLR(optimizer, 0.1, 1.0)
            state = scheduler.state_dict()
            scheduler.load_state_dict(state)
            scheduler.load_state_dict(state)
        """,
        condition="you load one state dict twice",
        found_by="resume",
        matches=[
            Match(facts={"resumed by": "the same state twice"}, signs=[raises("_scale_fn_custom")])
        ],
    ),
    KnownDefect(
        "swalr-weights-only",
        title="torch.load refuses the state dict of SWALR",
        category="crash",
        optimizers=["SWALR"],
        since="2.6",
        fixed="2.10",
        cause="The state holds a function, and `torch.load` takes only data by default.",
        workaround='Delete the key "anneal_func" before saving.',
        reproducer="""
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            file = io.BytesIO()
            torch.save(torch.optim.swa_utils.SWALR(optimizer, 0.1).state_dict(), file)
            torch.load(io.BytesIO(file.getvalue()))
        """,
        condition="you resume from a file",
        found_by="resume",
        matches=[Match(facts={"resumed by": "file"}, signs=[raises("Weights only load failed")])],
    ),
]
