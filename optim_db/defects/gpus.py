"""Defects that matter only on a GPU."""

from .. import codes
from .record import KnownDefect, Match, Repair, Sign, raises
from .repairs import checkpoints

DEFECTS = [
    KnownDefect(
        "capturable-reads-option",
        title="A capturable step reads a tensor option on the host",
        category="crash",
        optimizers=["Adadelta", "Adam", "AdamW", "RMSprop"],
        since="2.5",
        cause=(
            "The forloop paths of Adadelta and RMSprop pass a tensor lr as `alpha`. From 2.6 on, "
            "every path of Adam passes a tensor beta where a number is due. torch then calls "
            "`item()`, which a CUDA graph cannot record. The reproducer shows that on the meta "
            "device, which holds no numbers."
        ),
        workaround="Pass `betas` as numbers. For a tensor lr, pass `foreach=True`.",
        reproducer="""
            module = sys.modules[torch.optim.RMSprop.__module__]
            module._get_capturable_supported_devices = lambda **_: ["meta"]
            p = torch.ones(1, device="meta", requires_grad=True)
            p.grad = torch.ones_like(p)
            optimizer = torch.optim.RMSprop([p], capturable=True, foreach=False)
            optimizer.param_groups[0]["lr"] = torch.tensor(0.1, device="meta")
            optimizer.step()
        """,
        condition="a CUDA graph records the step",
        setup={"capturable": True},
        found_by="capturable",
        matches=[
            Match(
                optimizers=optimizers,
                impls=[impl],
                facts={"given as a tensor": option, "watched for": "reads"},
                signs=[
                    Sign("never_waits_for_the_gpu", error=rf"\['{operator}'\]"),
                    raises("on meta tensors"),
                ],
            )
            for optimizers, impl, option, operator in [
                (["Adadelta", "RMSprop"], "forloop", "lr", "add(cdiv)?_"),
                (["Adam", "AdamW"], "forloop", "betas", "addcmul_"),
                (["Adam", "AdamW"], "foreach", "betas", "_foreach_lerp_(', '_foreach_pow)?"),
                (["Adam", "AdamW"], "fused", "betas", "_fused_adamw?_"),
            ]
        ],
    ),
    KnownDefect(
        "fused-refusal-counts",
        title="A fused step that the GPU refuses still counts",
        category="wrong",
        optimizers=["Adagrad", "Adam", "AdamW"],
        needs_gpu=True,
        cause=(
            "The step count is advanced before the kernel checks the strides. A loop that mends "
            "the gradient and steps again is one step ahead in its bias correction or its decay."
        ),
        workaround="Give the gradient its parameter's strides before the first try.",
        reproducer="""
            p = torch.ones(2, 3, device="cuda", requires_grad=True)
            p.grad = torch.ones(3, 2, device="cuda").t()
            optimizer = torch.optim.Adam([p], fused=True)
            try:
                optimizer.step()
            except RuntimeError:
                assert optimizer.state[p]["step"] == 0
        """,
        condition="you go on after a step that raised",
        setup={"device": lambda device: device != "cpu"},
        found_by=None,
        matches=[
            Match(impls=["fused"], signs=[Sign(codes.CHANGED_BEFORE_REFUSING, ["step"], "by 1$")])
        ],
    ),
    KnownDefect(
        "asgd-step-stays-on-gpu",
        title="foreach ASGD crashes when a GPU's checkpoint is resumed on the CPU",
        category="crash",
        optimizers=["ASGD"],
        needs_gpu=True,
        cause=(
            "ASGD keeps `step` beside its parameter, and loading moves all state but `step`. "
            "foreach then finds tensors on two devices."
        ),
        workaround='Load the checkpoint with `map_location="cpu"`.',
        reproducer="""
            old = torch.ones(1, device="cuda", requires_grad=True)
            new = old.detach().cpu().requires_grad_()
            old.grad, new.grad = torch.ones_like(old), torch.ones_like(new)
            first, second = (torch.optim.ASGD([p], foreach=True) for p in (old, new))
            first.step()
            second.load_state_dict(first.state_dict())
            second.step()
        """,
        condition="you resume on a CPU",
        setup={"device": lambda device: device != "cpu"},
        found_by="resume",
        matches=[
            Match(
                impls=["foreach"],
                facts={"resumed by": "file, to cpu"},
                signs=[raises("must be on the same device")],
            )
        ],
        repair=Repair(checkpoints.step_device, "load_state_dict"),
    ),
]
