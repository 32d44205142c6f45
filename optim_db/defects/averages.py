"""Defects of AveragedModel and update_bn."""

from .. import codes
from .record import KnownDefect, Match, Sign, containing, differs, raises

INTEGERS = {"use_buffers": True, "the model has": {"a counter", "constant integers"}}
MASK = {"use_buffers": True, "the model has": "a constant mask"}
#: The three ways to ask for an equal average.
BY_DEFAULT = {"avg_fn": None, "multi_avg_fn": None}
BY_AVG_FN, BY_MULTI_AVG_FN = ({name: containing("swa_[a-z_]*avg_fn")} for name in BY_DEFAULT)
INTEGER_DIVISION = raises("Integer division with addcdiv")

DEFECTS = [
    KnownDefect(
        "ema-integer-buffers",
        title="The exponential average changes constant integers with use_buffers=True",
        category="wrong",
        optimizers=["AveragedModel"],
        cause=(
            "It averages in float32, and cuts off the fraction. With some decays, a number and "
            "itself average to a little less. So a buffer of position ids loses 1 in many places."
        ),
        workaround="Copy the model's integer buffers into the average after each update.",
        reproducer="""
            swa_utils, model = torch.optim.swa_utils, torch.nn.Linear(1, 1)
            model.register_buffer("positions", torch.arange(512))
            rule = swa_utils.get_ema_multi_avg_fn(0.9999)
            average = swa_utils.AveragedModel(model, multi_avg_fn=rule, use_buffers=True)
            for _ in range(2):
                average.update_parameters(model)
            assert torch.equal(average.module.positions, model.positions)
        """,
        found_by="buffers",
        matches=[
            Match(
                facts={"use_buffers": True, name: containing(r"get_ema_\w+\(0.9999\)")},
                signs=[differs("positions")],
            )
            for name in BY_DEFAULT
        ],
        unchecked="How far those integers move, at that decay.",
    ),
    KnownDefect(
        "swa-integer-buffers",
        title="The equal average crashes on a BatchNorm's counter with use_buffers=True",
        category="crash",
        optimizers=["AveragedModel"],
        cause=(
            "`get_swa_multi_avg_fn` calls `addcdiv`, which refuses integers. That function is the "
            "default on a GPU."
        ),
        workaround="Pass `avg_fn=torch.optim.swa_utils.get_swa_avg_fn()`.",
        reproducer="""
            swa_utils, model = torch.optim.swa_utils, torch.nn.BatchNorm1d(1)
            rule = swa_utils.get_swa_multi_avg_fn()
            average = swa_utils.AveragedModel(model, multi_avg_fn=rule, use_buffers=True)
            for _ in range(2):
                average.update_parameters(model)
        """,
        found_by="buffers",
        matches=[
            Match(facts=INTEGERS | BY_MULTI_AVG_FN, signs=[INTEGER_DIVISION]),
            Match(devices=["cuda", "xpu"], facts=INTEGERS | BY_DEFAULT, signs=[INTEGER_DIVISION]),
        ],
    ),
    KnownDefect(
        "swa-boolean-buffers",
        title="The equal average crashes on a boolean mask with use_buffers=True",
        category="crash",
        optimizers=["AveragedModel"],
        cause="It subtracts the average from the model's buffer, which booleans do not allow.",
        workaround="Leave `use_buffers` off, and call `update_bn` when training ends.",
        reproducer="""
            model = torch.nn.Linear(1, 1)
            model.register_buffer("mask", torch.tensor([True, False]))
            average = torch.optim.swa_utils.AveragedModel(model, use_buffers=True)
            for _ in range(2):
                average.update_parameters(model)
        """,
        found_by="buffers",
        matches=[
            Match(facts=MASK | way, signs=[raises("Subtraction, the `-` operator")])
            for way in (BY_DEFAULT, BY_AVG_FN, BY_MULTI_AVG_FN)
        ],
    ),
    KnownDefect(
        "update-bn-modes",
        title="update_bn takes a frozen layer out of eval mode",
        category="wrong",
        optimizers=["AveragedModel"],
        fixed="2.16",
        cause="It notes the mode of the whole model, and gives that to every module afterwards.",
        workaround="Call `eval()` on those layers again afterwards.",
        reproducer="""
            model = torch.nn.Sequential(torch.nn.BatchNorm1d(2).eval())
            torch.optim.swa_utils.update_bn([torch.eye(2)], model)
            assert not model[0].training
        """,
        condition="you call `update_bn` with a layer in eval mode",
        found_by="batch_norm",
        matches=[Match(facts={"modes": "mixed"}, signs=[Sign("changed_modes")])],
    ),
    KnownDefect(
        "ema-half-precision",
        title="An exponential average in bfloat16 never moves",
        category="limit",
        optimizers=["AveragedModel"],
        cause=(
            "The average has the model's dtype. With a decay of 0.999, an update is less than half "
            "the gap to the next number, unless the model is several times the average."
        ),
        workaround="Keep the average in float32, and update it from a float32 copy of the model.",
        reproducer="""
            swa_utils, model = torch.optim.swa_utils, torch.nn.LayerNorm(1).bfloat16()
            average = swa_utils.AveragedModel(model, multi_avg_fn=swa_utils.get_ema_multi_avg_fn())
            for _ in range(1000):
                average.update_parameters(model)
                model.weight.detach().fill_(2)
            assert average.module.weight > 1
        """,
        found_by="low_precision",
        matches=[Match(signs=[Sign(codes.LOST_UPDATES)])],
    ),
]
