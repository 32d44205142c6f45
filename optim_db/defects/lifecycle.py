"""Defects in when state is made: too early for a group or an option that comes later."""

from .record import KnownDefect, Match, Repair, Sign, containing, differs, raises
from .repairs import formulas, workarounds

DEFECTS = [
    KnownDefect(
        "compiled-idle-step",
        title="After a compiled step with no gradients, later steps do nothing or crash",
        category="wrong",
        optimizers=["Optimizer"],
        fixed="2.3",
        report=115607,
        cause="The graph of a step with no gradients is used again when there are some.",
        workaround="Do not call the compiled step when no parameter has a gradient.",
        reproducer="""
            p = torch.ones(1, requires_grad=True)
            optimizer = torch.optim.Adam([p], foreach=False)
            for grad in (torch.ones(1), None, torch.ones(1)):
                p.grad = grad
                torch.compile(lambda: optimizer.step(), backend="aot_eager")()
            assert optimizer.state[p]["step"] == 2
        """,
        condition="you compile the step, and call it with no gradients",
        found_by="compile",
        matches=[
            Match(
                facts={"compiled": True, "an idle step": True},
                signs=[differs(), raises("InternalTorchDynamoError")],
            )
        ],
        partly_steps=True,
        unchecked="The numbers of the traced case that has an idle step.",
    ),
    KnownDefect(
        "adagrad-compiled-idle-step",
        title="Compiled Adagrad crashes on the step after one with no gradients",
        category="crash",
        optimizers=["Adagrad"],
        since="2.3",
        fixed="2.4",
        cause="The compiler fails inside itself when it traces the step again.",
        workaround="Do not call the compiled step when no parameter has a gradient.",
        reproducer="""
            p = torch.ones(3, requires_grad=True)
            optimizer = torch.optim.Adagrad([p], foreach=False)
            for grad in (torch.ones(3), None, torch.ones(3)):
                p.grad = grad
                torch.compile(lambda: optimizer.step(), backend="aot_eager")()
        """,
        condition="you compile the step, and call it with no gradients",
        found_by="compile",
        matches=[
            Match(
                facts={"compiled": True, "an idle step": True},
                signs=[raises("'FakeRootModule' object has no attribute")],
            )
        ],
        unchecked="the steps of the traced case that follow its idle one.",
    ),
    KnownDefect(
        "sequential-lr-tensor",
        title="SequentialLR starts its later schedulers from the wrong rate if lr is a tensor",
        category="wrong",
        optimizers=["Optimizer"],
        since="2.4",
        fixed="2.10",
        cause=(
            "It sets the group's lr to the `initial_lr` tensor itself. The first scheduler then "
            "changes that in place, and with it the base rate of the others."
        ),
        workaround="Pass `lr` as a float.",
        reproducer="""
            optimizer = torch.optim.Adam([torch.ones(1)], lr=torch.tensor(1.0))
            schedulers = torch.optim.lr_scheduler
            warm_up = schedulers.LinearLR(optimizer, 0.25)
            decay = schedulers.CosineAnnealingLR(optimizer, 4)
            both = schedulers.SequentialLR(optimizer, [warm_up, decay], [3])
            for _ in range(3):
                both.step()
            assert optimizer.param_groups[0]["lr"] == 1
        """,
        setup={"given as a tensor": containing("lr")},
        found_by="schedulers",
        matches=[
            Match(
                facts={"scheduler": "SequentialLR"}, signs=[Sign("schedules_a_tensor_as_a_number")]
            ),
            Match(optimizers=["SequentialLR"], checks=["tensor_lr"], signs=[differs()]),
        ],
        unchecked="The rates that SequentialLR gives a tensor lr.",
    ),
    KnownDefect(
        "adafactor-foreach-tensor-lr",
        title="foreach Adafactor crashes on a tensor lr when step counts differ",
        category="crash",
        optimizers=["Adafactor"],
        since="2.5",
        cause=(
            "Each parameter's rate is `min(lr, step ** -0.5)`: the tensor for one that started "
            "late, and a float for one that has passed `lr ** -2` steps. A foreach operator takes "
            "no list that has both."
        ),
        workaround="Pass `lr` as a float, or use `foreach=False`.",
        reproducer="""
            early, late = (torch.ones(2, requires_grad=True) for _ in range(2))
            optimizer = torch.optim.Adafactor([early, late], lr=torch.tensor(0.8), foreach=True)
            for p in (early, late):
                p.grad = torch.ones(2)
                optimizer.step()
        """,
        condition="a parameter misses a gradient",
        found_by="independence",
        matches=[
            Match(
                impls=["foreach"],
                facts={"given as a tensor": "lr"},
                signs=[raises(r"TypeError: (expected Tensor as element|_foreach_mul_\(\))")],
            )
        ],
        repair=Repair(workarounds.one_by_one),
        partly_steps=True,
    ),
    KnownDefect(
        "adagrad-group-accumulator",
        title="Adagrad ignores a group's initial_accumulator_value",
        category="wrong",
        optimizers=["Adagrad"],
        cause=(
            "The accumulator is filled from the constructor's argument, whatever the group says."
        ),
        workaround='Use one optimizer for each value, or fill `state[p]["sum"]` yourself.',
        reproducer="""
            p = torch.ones(1, requires_grad=True)
            p.grad = torch.zeros(1)
            optimizer = torch.optim.Adagrad([{"params": [p], "initial_accumulator_value": 5.0}])
            optimizer.step()
            assert optimizer.state[p]["sum"] == 5
        """,
        found_by="groups",
        matches=[
            Match(
                facts={"set on a group": containing("initial_accumulator_value")},
                signs=[differs("sum")],
            )
        ],
        repair=Repair(formulas.adagrad_accumulator, prepares=True),
    ),
    KnownDefect(
        "adagrad-add-param-group",
        title="Adagrad crashes after add_param_group",
        category="crash",
        optimizers=["Adagrad"],
        fixed="2.12",
        report=53712,
        cause="Only the constructor makes state, so a parameter that is added later has none.",
        workaround="Give the constructor every parameter. A frozen one is left alone.",
        reproducer="""
            early, late = (torch.ones(1, requires_grad=True) for _ in range(2))
            optimizer = torch.optim.Adagrad([early])
            optimizer.add_param_group({"params": [late]})
            late.grad = torch.ones(1)
            optimizer.step()
        """,
        condition="you call `add_param_group`",
        found_by="groups",
        matches=[
            Match(facts={"add_param_group": True}, signs=[raises("KeyError: 'sum'")]),
            Match(
                checks=["scalar_state"], signs=[raises("KeyError: 'sum'")]
            ),  # it adds a group too
        ],
        repair=Repair(formulas.adagrad_accumulator, prepares=True),
        partly_steps=True,
    ),
    KnownDefect(
        "rmsprop-late-momentum",
        title="RMSprop crashes when momentum is turned on after the first step",
        category="crash",
        optimizers=["RMSprop"],
        cause=(
            "The buffer is made only on a parameter's first step, and only if momentum is "
            "then above 0. A momentum warm-up from 0 fails."
        ),
        workaround="Start from a tiny momentum, not from 0.",
        reproducer="""
            p = torch.ones(1, requires_grad=True)
            p.grad = torch.ones(1)
            optimizer = torch.optim.RMSprop([p])
            optimizer.step()
            optimizer.param_groups[0]["momentum"] = 0.9
            optimizer.step()
        """,
        condition="you turn momentum on later",
        found_by="schedule",
        matches=[
            Match(
                facts={"changed": "momentum", "momentum": 0},
                signs=[raises("KeyError: 'momentum_buffer'")],
            )
        ],
        repair=Repair(workarounds.late_momentum),
    ),
]
