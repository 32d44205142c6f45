"""Pull requests to torch.optim, each made and checked in its author's own tree."""

import shutil
from pathlib import Path

import pytest
import torch

pytestmark = [pytest.mark.slow, pytest.mark.default_torch]

RMSPROP, LION = "torch/optim/rmsprop.py", "torch/optim/lion.py"
GATE = ("--changed=main", "--device=cpu")
LISTED = '[tool.optimcheck]\nentries = ["entries.py"]\n'

#: `RMSprop(decoupled=True)` decays as AdamW does. Its foreach code leaves out the lr.
NEW_OPTION = [
    ("False,\n    ) -> None:", "False,\n        decoupled: bool = False,\n    ) -> None:"),
    ('"lr": lr,', '"lr": lr, "decoupled": decoupled,'),
    (
        'setdefault("momentum", 0)',
        'setdefault("momentum", 0); group.setdefault("decoupled", False)',
    ),
    ('lr=group["lr"],', 'lr=group["lr"], decoupled=group["decoupled"],'),
    ("    *,\n    lr: float |", "    *,\n    decoupled: bool = False,\n    lr: float |"),
    ("        lr=lr,\n", "        lr=lr, decoupled=decoupled,\n"),
    (
        "if weight_decay != 0:\n            grad =",
        "if decoupled:\n            param.mul_(1 - lr * weight_decay)\n"
        "        elif weight_decay != 0:\n            grad =",
    ),
    (
        "if weight_decay != 0:\n            # Reuse",
        "if decoupled:\n            torch._foreach_mul_(grouped_params, 1 - weight_decay)\n"
        "        elif weight_decay != 0:\n            # Reuse",
    ),
]
MENDED = ("grouped_params, 1 - weight_decay", "grouped_params, 1 - lr * weight_decay")
FORMULA = (
    'raise NotImplementedError("write the step that this option makes")',
    'param = param * (1 - options["lr"] * options.pop("weight_decay"))',
)

LION_SOURCE = """\
import torch

from .optimizer import Optimizer


class Lion(Optimizer):
    def __init__(
        self, params, lr=1e-4, betas=(0.9, 0.99), weight_decay=0.0, *, maximize=False, foreach=False
    ):
        if lr < 0 or weight_decay < 0 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError("Invalid option")
        options = dict(lr=lr, betas=betas, weight_decay=weight_decay, maximize=maximize)
        super().__init__(params, dict(options, foreach=foreach))

    @torch.no_grad()
    def step(self, closure=None):
        loss = closure and torch.enable_grad()(closure)()
        for group in self.param_groups:
            params = [p for p in group["params"] if p.grad is not None]
            if any(p.grad.is_sparse or p.is_complex() for p in params):
                raise RuntimeError("Lion does not support sparse gradients or complex parameters")
            grads = [-p.grad if group["maximize"] else p.grad for p in params]
            for p in params:
                self.state[p].setdefault("exp_avg", torch.zeros_like(p))
            averages = [self.state[p]["exp_avg"] for p in params]
            lr, (beta1, beta2) = group["lr"], group["betas"]
            for p, grad, average in zip(params, grads, averages):
                p.mul_(1 - lr * group["weight_decay"])
                p.sub_(average.lerp(grad, 1 - beta1).sign() * lr)
                if not group["foreach"]:
                    average.lerp_(grad, 1 - beta2)
            if group["foreach"] and params:
                torch._foreach_lerp_(averages, grads, 1 - beta1)
        return loss
"""


@pytest.fixture
def pytorch(tmp_path, checkout_of):
    """The installed torch, with a torch/optim of its own."""
    (tmp_path / "torch").mkdir()
    for path in Path(torch.__file__).parent.iterdir():
        if path.name == "optim":
            shutil.copytree(path, tmp_path / "torch/optim")
        elif path.name == "__init__.py":
            shutil.copy(path, tmp_path / "torch")
        else:
            (tmp_path / "torch" / path.name).symlink_to(path)
    (tmp_path / ".gitignore").write_text("__pycache__\n")
    (tmp_path / "pyproject.toml").write_text("")
    return checkout_of(tmp_path)


def test_an_option_for_rmsprop(pytorch):
    pytorch.edit(RMSPROP, *NEW_OPTION)
    status, output = pytorch.optimcheck(*GATE)
    assert status == 1
    assert "RMSprop+decoupled, foreach, weight_decay" in output
    assert "the formula for that was not checked" in output
    assert "Not run, as the diff against main leaves them alone" in output

    pytorch.edit(RMSPROP, MENDED)
    assert pytorch.optimcheck("init", "RMSprop", "--output=entries.py")[0] == 0
    pytorch.edit("entries.py", FORMULA)
    pytorch.write("pyproject.toml", LISTED)
    assert pytorch.optimcheck("RMSprop", "--device=cpu", "--strict")[0] == 0


ADAM = "torch/optim/adam.py"
DECAY = "        torch._foreach_mul_(device_exp_avg_sqs, beta2)\n"
#: The compiler guards on a global only if the code reads its value.
BRANCH_ON_A_COUNTER = """\
        global STEPS
        STEPS += "."
        if not STEPS.count("."):
            return
"""


@pytest.mark.parametrize(
    ("lines", "count"),
    [
        (DECAY + "        kept = torch._foreach_mul(device_grads, 1)\n", "temporary memory"),
        ("        for v in device_exp_avg_sqs:\n            v.mul_(beta2)\n", "launches for each"),
        (DECAY + "        device_grads[0].sum().item()\n", "values read back"),
        (DECAY + BRANCH_ON_A_COUNTER, "recompiles"),
        ("        torch._foreach_div_(device_exp_avg_sqs, 1 / beta2)\n", None),
    ],
)
def test_a_dearer_step_with_the_same_numbers(pytorch, lines, count):
    pytorch.edit(ADAM, (DECAY, lines), ("\nclass Adam(", "\nSTEPS = ''\nclass Adam("))
    status, output = pytorch.optimcheck("Adam", "--device=cpu", "--check=cost")
    assert status == bool(count)
    assert not count or f"over its budget for {count}" in output


def test_lion(pytorch):
    pytorch.write(LION, LION_SOURCE)
    exported = "from torch.optim.lion import Lion\nfrom torch.optim.rprop"
    pytorch.edit("torch/optim/__init__.py", ("from torch.optim.rprop", exported))
    status, output = pytorch.optimcheck("Lion", "--device=cpu")
    assert status == 1
    assert "1. Lion, foreach" in output

    pytorch.edit(LION, ("grads, 1 - beta1", "grads, 1 - beta2"))
    assert pytorch.optimcheck("init", "Lion", "--output=entries.py")[0] == 0
    pytorch.write("pyproject.toml", LISTED)
    assert pytorch.optimcheck("Lion", "--device=cpu", "--strict")[0] == 0


@pytest.mark.parametrize(
    ("file", "chosen"),
    [("swa_utils", "SWALR, AveragedModel\n"), ("lr_scheduler", "LambdaLR, MultiplicativeLR")],
)
def test_a_change_to_a_scheduler_or_an_average(pytorch, file, chosen):
    pytorch.edit(f"torch/optim/{file}.py", ("import math\n", "import math  # edited\n"))
    status, output = pytorch.optimcheck(*GATE, "--check=reference")
    assert (status, f"{file}.py changed: {chosen}" in output) == (0, True)
    assert "leaves them alone: Adadelta" in output
