"""Defects of schedulers that are parts of a SequentialLR."""

from .record import KnownDefect, Match, Sign, differs, raises

FIRST, LATER = {"used": "first in a sequence"}, {"used": "later in a sequence"}
FLATTEN = "Give SequentialLR only plain schedulers, or write the part as one `LambdaLR`."
ITS_RATES = "The rates of that scheduler in that place."

DEFECTS = [
    KnownDefect(
        "multiplicative-lr-in-sequence",
        title="MultiplicativeLR starts from the wrong rate at a milestone of SequentialLR",
        category="wrong",
        optimizers=["MultiplicativeLR"],
        since="2.8",
        cause="At the milestone it multiplies the lr by `lr_lambda(0)`. Alone, it never uses that.",
        workaround="Make `lr_lambda(0)` return 1.",
        reproducer="""
            schedulers = torch.optim.lr_scheduler
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            hold = schedulers.ConstantLR(optimizer, 1.0)
            halve = schedulers.MultiplicativeLR(optimizer, lambda epoch: 0.5)
            schedulers.SequentialLR(optimizer, [hold, halve], [1]).step()
            assert optimizer.param_groups[0]["lr"] == 1
        """,
        setup={"lr_lambdas": lambda rules: any(rule(0) != 1 for rule in rules)},
        found_by="composition",
        matches=[Match(facts=LATER, signs=[differs("lr")])],
        unchecked=ITS_RATES,
    ),
    KnownDefect(
        "swalr-in-sequence",
        title="SWALR is a step ahead after a milestone of SequentialLR",
        category="wrong",
        optimizers=["SWALR"],
        fixed="2.9",
        cause="It goes by its own count of steps, and the milestone adds one to that.",
        workaround="Step SWALR yourself from the milestone on, as torch's recipe does.",
        reproducer="""
            schedulers = torch.optim.lr_scheduler
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            hold = schedulers.ConstantLR(optimizer, 1.0)
            anneal = torch.optim.swa_utils.SWALR(optimizer, 0.0, anneal_epochs=2)
            schedulers.SequentialLR(optimizer, [hold, anneal], [1]).step()
            assert optimizer.param_groups[0]["lr"] == 1
        """,
        found_by="composition",
        matches=[Match(facts=LATER, signs=[differs("lr")])],
        unchecked=ITS_RATES,
    ),
    KnownDefect(
        "sequential-lr-starts-nested",
        title="A SequentialLR or ChainedScheduler that starts a SequentialLR gives wrong rates",
        category="wrong",
        optimizers=["SequentialLR", "ChainedScheduler"],
        cause=(
            "The outer scheduler undoes the first step of its parts, and makes it again. For a "
            "part that has parts of its own, the two do not cancel."
        ),
        workaround=FLATTEN,
        reproducer="""
            def rates(nested):
                schedulers = torch.optim.lr_scheduler
                optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
                parts = [schedulers.ConstantLR(optimizer, f, 9) for f in (0.25, 0.5)]
                scheduler = schedulers.SequentialLR(optimizer, parts, [2])
                if nested:
                    last = schedulers.ConstantLR(optimizer, 1.0)
                    scheduler = schedulers.SequentialLR(optimizer, [scheduler, last], [9])
                return [scheduler.step() or optimizer.param_groups[0]["lr"] for _ in range(3)]

            assert rates(nested=True) == rates(nested=False)
        """,
        found_by="composition",
        matches=[
            Match(optimizers=["SequentialLR"], facts=FIRST, signs=[differs("lr")]),
            Match(optimizers=["ChainedScheduler"], since="2.8", facts=FIRST, signs=[differs("lr")]),
        ],
        unchecked=ITS_RATES,
    ),
    KnownDefect(
        "sequential-lr-reaches-nested",
        title="SequentialLR crashes on reaching a part that has parts of its own",
        category="crash",
        optimizers=["SequentialLR", "ChainedScheduler"],
        cause=(
            "At a milestone it sends the next part to epoch 0, which SequentialLR and "
            "ChainedScheduler cannot do. Before 2.6, a chain in any place crashes it at once."
        ),
        workaround=FLATTEN,
        reproducer="""
            schedulers = torch.optim.lr_scheduler
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            hold = schedulers.ConstantLR(optimizer, 1.0)
            chain = schedulers.ChainedScheduler([schedulers.ExponentialLR(optimizer, 0.5)])
            schedulers.SequentialLR(optimizer, [hold, chain], [1]).step()
        """,
        found_by="composition",
        matches=[
            Match(facts=LATER, signs=[raises("NotImplementedError|takes 1 positional argument")]),
            Match(
                optimizers=["ChainedScheduler"],
                before="2.6",
                facts={"used": {FIRST["used"], LATER["used"]}},
                signs=[raises("has no attribute 'last_epoch'")],
            ),
        ],
    ),
    KnownDefect(
        "sequential-lr-zero-milestone",
        title="SequentialLR with a milestone of 0 starts with the part that it should skip",
        category="wrong",
        optimizers=["SequentialLR"],
        fixed="2.13",
        cause="It always makes the first step with its first part, as for a warm-up of no steps.",
        workaround="Leave out a part that has no steps.",
        reproducer="""
            schedulers = torch.optim.lr_scheduler
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            parts = [schedulers.ConstantLR(optimizer, factor) for factor in (0.25, 0.5)]
            schedulers.SequentialLR(optimizer, parts, [0])
            assert optimizer.param_groups[0]["lr"] == 0.5
        """,
        setup={"_milestones": lambda milestones: 0 in milestones},
        found_by="extremes",
        matches=[Match(facts={"edge": "milestones=[0]"}, signs=[differs("lr")])],
        unchecked="The rates with that milestone.",
    ),
    KnownDefect(
        "sequential-lr-warns",
        title="SequentialLR warns of a deprecated call that it makes itself",
        category="wrong",
        optimizers=["SequentialLR"],
        fixed="2.9",
        cause="At a milestone it calls `step(0)` of the next part. The rates are right.",
        workaround="Filter the warning.",
        reproducer="""
            schedulers = torch.optim.lr_scheduler
            optimizer = torch.optim.SGD([torch.ones(1)], lr=1.0)
            parts = [schedulers.ConstantLR(optimizer) for _ in range(2)]
            scheduler = schedulers.SequentialLR(optimizer, parts, [1])
            optimizer.step()
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                scheduler.step()
            assert not caught
        """,
        condition="warnings are errors",
        found_by="call_order",
        matches=[Match(signs=[Sign("is_quiet", error="The epoch parameter")])],
    ),
]
