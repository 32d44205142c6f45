"""Defects with DTensors, as FSDP2 makes them, and in `torch.distributed.checkpoint`."""

from .. import codes
from .record import KnownDefect, Match, Repair, Sign, at_least, differs, not_finite, raises
from .repairs import sharding, workarounds

SHARDED = ["sharded"]
IN_PLACE = "in-place operations that require placement changes"
NO_STRATEGY = raises("does not have a sharding strategy|found no DeviceMesh from dtensor args")
ON_A_PARTIAL = raises(rf"{IN_PLACE}.*\(Partial\(")
ANY_DIFFERENCE = [Sign(code) for code in (*codes.ARITHMETIC, codes.MISSING_STATE, codes.WRONG_SIZE)]
AFTER_THE_EXCEPTION = "the parameters after it, which one rank cannot read alone."

DEFECTS = [
    KnownDefect(
        "adafactor-local-norm",
        title="Adafactor scales a sharded parameter's step by the norm of the local shard",
        category="wrong",
        optimizers=["Adafactor"],
        since="2.5",
        cause=(
            "It calls `.item()` on the norms of the parameter and of the update. For a DTensor, "
            "that gives the rank's own part of the norm, which is then divided by the root of "
            "the whole tensor's size."
        ),
        workaround="Do not shard the parameters that Adafactor trains.",
        ranks=2,
        reproducer="""
            whole = torch.tensor([1.0, 1.0, 10.0, 10.0])
            p = distribute_tensor(whole.clone(), mesh, [Shard(0)])
            for each in (whole, p):
                each.grad = torch.ones_like(each)
                torch.optim.Adafactor([each], lr=0.1).step()
            assert torch.allclose(p.full_tensor(), whole)
        """,
        setup={"split": True},
        found_by="sharded",
        matches=[Match(checks=SHARDED, signs=[differs(codes.PARAM), not_finite(codes.PARAM)])],
        repair=Repair(sharding.local_item),
    ),
    KnownDefect(
        "adafactor-sharded-factors",
        title="Adafactor cannot step a sharded matrix",
        category="crash",
        optimizers=["Adafactor"],
        since="2.5",
        cause=(
            "It squares the norms of rows and columns in place, while each rank still holds only "
            "its part of them. Older releases go on with wrong factors, and newer ones raise."
        ),
        workaround="Do not shard the parameters that Adafactor trains.",
        ranks=2,
        reproducer="""
            whole = torch.arange(8.0).view(4, 2)
            p = distribute_tensor(whole.clone(), mesh, [Shard(0)])
            whole.grad, p.grad = whole.clone(), p.clone()
            optimizers = [torch.optim.Adafactor([each]) for each in (whole, p)]
            for optimizer in optimizers:
                optimizer.step()
            right, got = optimizers[0].state[whole], optimizers[1].state[p]
            assert torch.allclose(got["col_var"].full_tensor(), right["col_var"])
        """,
        setup={"split": True, "dimensions": at_least(2)},
        found_by="sharded",
        matches=[
            Match(
                checks=SHARDED,
                signs=[raises(rf"aten\.(pow_|mul)\..*{IN_PLACE}"), differs("row_var", "col_var")],
            )
        ],
        repair=Repair(sharding.pending_norms),
        unchecked="the parameters, if a shard is empty: `dtensor-empty-shard` then ends the step.",
    ),
    KnownDefect(
        "dtensor-no-strategy",
        title="Fused SGD, fused Adagrad and foreach Rprop cannot step DTensors",
        category="crash",
        optimizers=["SGD", "Adagrad", "Rprop", "Adafactor"],
        since="2.5",
        cause=(
            "DTensor has no sharding strategy for an operator that each of them calls. From 2.6 "
            "to 2.12, the same is true of foreach Adafactor."
        ),
        workaround="For SGD and Adagrad, use `foreach=True`.",
        ranks=2,
        reproducer="""
            p = distribute_tensor(torch.ones(4), mesh, [Shard(0)])
            p.grad = torch.ones_like(p)
            torch.optim.SGD([p], fused=True).step()
        """,
        setup={"sharded": bool},
        found_by="sharded",
        matches=[
            Match(
                optimizers=["SGD", "Adagrad"], checks=SHARDED, impls=["fused"], signs=[NO_STRATEGY]
            ),
            Match(optimizers=["Rprop"], checks=SHARDED, impls=["foreach"], signs=[NO_STRATEGY]),
            Match(
                optimizers=["Adafactor"],
                checks=SHARDED,
                impls=["foreach"],
                since="2.6",
                before="2.13",
                signs=[NO_STRATEGY],
            ),
        ],
        unchecked=AFTER_THE_EXCEPTION,
    ),
    KnownDefect(
        "dtensor-beside-plain",
        title="foreach and fused steps cannot take a DTensor and a plain tensor in one group",
        category="crash",
        optimizers=["Optimizer"],
        since="2.5",
        cause="Tensors are grouped by device and dtype alone, so one operator is given both kinds.",
        workaround="Put the parameters that are not sharded in a group of their own.",
        ranks=2,
        reproducer="""
            params = [distribute_tensor(torch.ones(4), mesh, [Shard(0)]), torch.ones(4)]
            for p in params:
                p.grad = torch.ones_like(p)
            torch.optim.Adam(params, foreach=True).step()
        """,
        setup={"sharded": "beside a plain tensor"},
        found_by="sharded",
        matches=[
            Match(
                checks=SHARDED,
                impls=["foreach", "fused"],
                facts={"sharded": "beside a plain tensor"},
                signs=[raises("got mixed torch.Tensor and DTensor")],
            )
        ],
        repair=Repair(workarounds.without_empty),
    ),
    KnownDefect(
        "rprop-sharded-masks",
        title="Rprop cannot step a sharded parameter",
        category="crash",
        optimizers=["Rprop"],
        since="2.5",
        fixed="2.15",
        cause="It assigns through boolean masks, which DTensor cannot do to a shard.",
        workaround="Do not shard the parameters that Rprop trains.",
        ranks=2,
        reproducer="""
            p = distribute_tensor(torch.ones(4), mesh, [Shard(0)])
            p.grad = torch.ones_like(p)
            torch.optim.Rprop([p], foreach=False).step()
        """,
        setup={"split": True},
        found_by="sharded",
        matches=[
            Match(
                checks=SHARDED,
                impls=["forloop"],
                signs=[raises(r"aten\.index_put_|The shape of the mask")],
            )
        ],
        unchecked=AFTER_THE_EXCEPTION,
    ),
    KnownDefect(
        "dtensor-partial-gradient",
        title="foreach Adamax and Rprop cannot take a gradient that the ranks have not summed",
        category="crash",
        optimizers=["Adamax", "Rprop"],
        since="2.12",
        cause=(
            "Each works in place on a tensor with the gradient's `Partial` placement. Rprop gets "
            "that far from 2.15 on."
        ),
        workaround="Redistribute each gradient to its parameter's placements before the step.",
        ranks=2,
        reproducer="""
            p = distribute_tensor(torch.ones(4), mesh, [Replicate()])
            p.grad = DTensor.from_local(torch.ones(4), mesh, [Partial()])
            torch.optim.Adamax([p], maximize=True, foreach=True).step()
        """,
        condition="a gradient is not yet summed over the ranks",
        setup={"sharded": bool},
        found_by="sharded",
        matches=[
            Match(optimizers=["Adamax"], checks=SHARDED, impls=["foreach"], signs=[ON_A_PARTIAL]),
            Match(
                optimizers=["Rprop"],
                checks=SHARDED,
                impls=["forloop"],
                since="2.15",
                signs=[ON_A_PARTIAL],
            ),
        ],
        repair=Repair(workarounds.summed_gradients),
    ),
    KnownDefect(
        "dtensor-empty-shard",
        title="Muon cannot step a matrix that has fewer rows than there are ranks",
        category="crash",
        optimizers=["Muon", "Adafactor"],
        spares=["Adafactor"],
        since="2.12",
        cause=(
            "DTensor finds no way to add a replicated update in place when a rank's shard is "
            "empty. Adafactor meets this too, once its gradient is replicated."
        ),
        workaround="Train such a matrix with another optimizer, or do not shard it.",
        ranks=2,
        reproducer="""
            p = distribute_tensor(torch.ones(1, 3), mesh, [Shard(0)])
            p.grad = torch.ones_like(p)
            torch.optim.Muon([p]).step()
        """,
        setup={"split": True},
        found_by="sharded",
        matches=[
            Match(
                checks=SHARDED,
                facts={"an empty shard": True},
                signs=[raises(rf"aten\.add_?\..*{IN_PLACE}")],
            )
        ],
        unchecked=AFTER_THE_EXCEPTION,
    ),
    KnownDefect(
        "checkpoint-read-steps",
        title="Reading a new optimizer's state for a distributed checkpoint steps it",
        category="wrong",
        optimizers=["Optimizer"],
        spares=["Adagrad", "Muon"],
        since="2.5",
        report=164929,
        cause=(
            "`get_optimizer_state_dict` creates the state by a step with zero gradients and an lr "
            "of 0. The step count stays at 1, and coupled weight decay stays in the moments."
        ),
        workaround="Read the state only after the first step, or clear `optimizer.state` again.",
        reproducer="""
            from torch.distributed.checkpoint.state_dict import get_optimizer_state_dict

            model = torch.nn.ParameterList([torch.ones(1)])
            optimizer = torch.optim.AdamW(model.parameters(), lr=0.1, weight_decay=0)
            get_optimizer_state_dict(model, optimizer)
            model[0].grad = torch.ones(1)
            optimizer.step()
            assert abs(model[0].item() - 0.9) < 1e-6
        """,
        condition="you call `get_state_dict` before the first step",
        setup={"distributed": True},
        found_by="distributed_checkpoint",
        matches=[Match(facts={"state read": "before any step"}, signs=ANY_DIFFERENCE)],
        repair=Repair(sharding.step_to_read),
    ),
    KnownDefect(
        "checkpoint-flattened-loads-nothing",
        title="A flattened distributed checkpoint loads no state if a parameter has a gradient",
        category="wrong",
        optimizers=["Optimizer"],
        spares=["Adagrad"],
        since="2.5",
        report=140898,
        cause=(
            "`set_optimizer_state_dict` loads only the keys that the optimizer's state has. It "
            "creates them by a step, which it leaves out if there is any gradient, or any state. "
            "So a class that makes only part of its state before a step loses the rest."
        ),
        workaround="Call `zero_grad()` before loading.",
        reproducer="""
            from torch.distributed.checkpoint import state_dict as dcp

            model = torch.nn.ParameterList([torch.ones(1)])
            old, new = (torch.optim.AdamW(model.parameters()) for _ in range(2))
            model[0].grad = torch.ones(1)
            old.step()
            flat = dcp.StateDictOptions(flatten_optimizer_state_dict=True)
            saved = dcp.get_optimizer_state_dict(model, old, options=flat)
            dcp.set_optimizer_state_dict(model, new, saved, options=flat)
            assert new.state[model[0]]
        """,
        condition="you load a flattened distributed checkpoint",
        setup={"distributed": True},
        found_by="distributed_checkpoint",
        matches=[
            Match(facts={"flattened": True, fact: True}, signs=ANY_DIFFERENCE)
            for fact in ("gradients present", "part of its state before a step")
        ],
        unchecked="any other wrong number in those cases. The same, not flattened, is judged.",
    ),
]
