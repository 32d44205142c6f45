"""The references beyond torch.optim against the packages in requirements.txt."""

import importlib.util
import math
import sys
from typing import Any, NamedTuple
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch

from reference_impls import (
    adabelief,
    adan,
    ademamix,
    adopt,
    came,
    galore,
    lamb,
    lars,
    lion,
    paper_adafactor,
    prodigy,
    schedule_free_adamw,
    shampoo,
    soap,
)

# It falls and rises, to tell the current rate from the largest, and from one inside a buffer.
RATES = [0.1] * 4 + [0.03] * 4 + [0.2] * 4
# Far from the defaults and from each other, so that a misplaced option shows.
ADAM = {"betas": (0.6, 0.9), "eps": 0.05, "weight_decay": 0.3}
NUMBERS = {
    lion: {"betas": (0.6, 0.9), "weight_decay": 0.3},
    schedule_free_adamw: ADAM | {"r": 0.5, "weight_lr_power": 1.5, "warmup_steps": 3},
    lamb: ADAM,
    lars: {"momentum": 0.7, "dampening": 0.2, "weight_decay": 0.3},
    ademamix: ADAM | {"betas": (0.6, 0.9, 0.95), "alpha": 3.0},
    adan: ADAM | {"betas": (0.6, 0.8, 0.9)},
    adopt: ADAM,
    adabelief: ADAM,
    paper_adafactor: {"clip_threshold": 0.9, "decay_rate": -0.6, "weight_decay": 0.3},
    came: {"betas": (0.6, 0.8, 0.9), "clip_threshold": 0.9, "weight_decay": 0.3},
    prodigy: ADAM | {"d0": 0.02, "d_coef": 30.0},
    shampoo: {"momentum": 0.6, "weight_decay": 0.3},
    soap: ADAM,
    galore: ADAM | {"betas": (0.0, 0.9)},
}


class Row(NamedTuple):
    """A class and a reference, each with its keywords, on top of the reference's NUMBERS."""

    target: str
    kwargs: dict[str, Any]
    reference: Any
    options: dict[str, Any]

    def but(self, kwargs, options=None):
        """The same pair with more keywords; by default, the same ones for both."""
        options = kwargs if options is None else options
        return self._replace(kwargs=self.kwargs | kwargs, options=self.options | options)

    def __str__(self):
        return ",".join([self.target, *(f"{key}={value}" for key, value in self.kwargs.items())])


def row(target, reference, **options):
    return Row(target, {}, reference, options)


DECOUPLED, L2 = {"decoupled_weight_decay": True}, {"decoupled_weight_decay": False}
NO_DECAY, NESTEROV = {"weight_decay": 0.0}, {"nesterov": True, "dampening": 0.0}
AUTHORS_AVERAGE = {"bias_correction": "moment", "weight_by_max_lr": True}
AUTHORS_ADAN = {"betas_are_decays": True, "bias_correction": True}

po_lion = row("pytorch_optimizer:Lion", lion)
sf_reference = row(
    "schedulefree:AdamWScheduleFreeReference", schedule_free_adamw, **AUTHORS_AVERAGE
)
timm_lamb = row("timm.optim:Lamb", lamb, clip_grad=True, always_adapt=False)
to_lamb = row("torch_optimizer:Lamb", lamb, bias_correction=None, clamp="weight_norm")
po_lamb = row(
    "pytorch_optimizer:Lamb",
    lamb,
    bias_correction="beta1",
    clamp="weight_norm",
    eps_in_ratio=True,
    **DECOUPLED,
)
bnb_lamb = row("bitsandbytes.optim:LAMB", lamb, bias_correction="step", clamp="ratio")
timm_lars = row("timm.optim:Lars", lars, lr_in_buffer=False, adapt="with_decay").but(
    {"trust_coeff": 0.2, "eps": 0.05}, {"trust_coefficient": 0.2, "eps": 0.05}
)
to_lars = row("torch_optimizer:LARS", lars, lr_in_buffer=False, adapt="with_decay").but(
    {"trust_coefficient": 0.2, "eps": 0.05}
)
po_lars = row(
    "pytorch_optimizer:LARS",
    lars,
    lr_in_buffer=False,
    adapt="matrices",
    dampen_first_step=True,
    adapt_zero_gradient=True,
).but({"trust_coefficient": 0.2})
po_ademamix = row("pytorch_optimizer:AdEMAMix", ademamix, **L2)
bnb_ademamix = row("bitsandbytes.optim:AdEMAMix", ademamix)
timm_adan = row("timm.optim:Adan", adan, **AUTHORS_ADAN)
po_adan = row("pytorch_optimizer:Adan", adan, **AUTHORS_ADAN)
optimi_adan = row("optimi:Adan", adan, **AUTHORS_ADAN)
timm_adopt = row("timm.optim:Adopt", adopt, clip_exp=0.333)
po_adopt = row("pytorch_optimizer:ADOPT", adopt, clip_by="steps")
timm_belief = row("timm.optim:AdaBelief", adabelief, rectify=True, **DECOUPLED)
po_belief = row("pytorch_optimizer:AdaBelief", adabelief, **DECOUPLED)
to_belief = row("torch_optimizer:AdaBelief", adabelief)
adafactor = row("transformers.optimization:Adafactor", paper_adafactor).but(
    {"relative_step": False}
)
authors_prodigy = row("prodigyopt:Prodigy", prodigy)
to_shampoo = row(
    "torch_optimizer:Shampoo", shampoo, roots_per_dimension=1, sequential=True, momentum_of="update"
).but({"epsilon": 0.5, "update_freq": 3}, {"eps": 0.5, "period": 3})
po_shampoo = row("pytorch_optimizer:Shampoo", shampoo, momentum_of="update", refresh_on="last").but(
    {"matrix_eps": 0.5, "preconditioning_compute_steps": 3}, {"eps": 0.5, "period": 3}
)
po_soap = row("pytorch_optimizer:SOAP", soap).but({"precondition_frequency": 3}, {"period": 3})
PROJECTION = {"rank": 2, "update_proj_gap": 3, "scale": 0.5}
authors_galore = row("galore_torch.adamw:AdamW", galore, **PROJECTION)


def warm_alpha(t):
    return 3.0 * min(t / 8, 1)


def warm_betas(t):
    """The paper's warm-up: the slow average's half-life grows linearly from the fast one's."""
    half_life = np.interp(t, [0, 8], [math.log(0.5, 0.6), math.log(0.5, 0.95)])
    return 0.6, 0.9, 0.5 ** (1 / half_life)


WARM_UP = {"alpha": warm_alpha, "betas": warm_betas}

AGREE = [
    row("lion_pytorch:Lion", lion),
    row("timm.optim:Lion", lion),
    row("timm.optim:Lion", lion).but({"maximize": True}),
    row("optimi:Lion", lion),
    row("bitsandbytes.optim:Lion", lion),
    po_lion,
    po_lion.but({"weight_decouple": False}, L2),
    row("schedulefree:AdamWScheduleFree", schedule_free_adamw, **AUTHORS_AVERAGE),
    row("schedulefree:AdamWScheduleFreePaper", schedule_free_adamw, weight_by_max_lr=True),
    sf_reference,
    sf_reference.but({"decay_at_z": True}),
    row("pytorch_optimizer:ScheduleFreeAdamW", schedule_free_adamw, **AUTHORS_AVERAGE),
    row(
        "heavyball:SFAdamW",
        schedule_free_adamw,
        bias_correction="moment",
        eps_as_floor=True,
        warmup_steps=4,  # it counts the steps below the full rate
    ),
    timm_lamb,
    timm_lamb.but(NO_DECAY),
    timm_lamb.but({"max_grad_norm": None, "always_adapt": True} | NO_DECAY),
    timm_lamb.but({"bias_correction": False}, {"bias_correction": None}),
    timm_lamb.but({"trust_clip": True}, {"clamp": "ratio"}),
    timm_lamb.but({"decoupled_decay": True}, DECOUPLED),
    to_lamb,
    to_lamb.but({"debias": True}, {"bias_correction": "step"}),
    to_lamb.but({"clamp_value": 2.0}, {"max_weight_norm": 2.0}),
    po_lamb,
    po_lamb.but({"weight_decouple": False}, L2),
    po_lamb.but({"maximize": True}),
    timm_lars,
    timm_lars.but(NO_DECAY),
    timm_lars.but(NESTEROV),
    timm_lars.but({"always_adapt": True} | NO_DECAY, {"adapt": "always"} | NO_DECAY),
    timm_lars.but({"trust_clip": True}),
    to_lars.but(NO_DECAY),
    po_lars,
    po_lars.but(NESTEROV),
    po_lars.but({"maximize": True}),
    bnb_ademamix,
    bnb_ademamix.but({"t_alpha": 8, "t_beta3": 8}, WARM_UP),
    po_ademamix,
    po_ademamix.but({"weight_decouple": True}, DECOUPLED),
    po_ademamix.but({"t_alpha_beta3": 8}, WARM_UP),
    row("heavyball:AdEMAMix", ademamix, eps_as_floor=True),
    timm_adan,
    timm_adan.but({"no_prox": True}, {"proximal": False}),
    po_adan,
    po_adan.but({"maximize": True}),
    po_adan.but({"weight_decouple": True}, {"proximal": False}),
    optimi_adan,
    timm_adopt,
    timm_adopt.but({"clip_exp": 0.25}),
    timm_adopt.but({"clip_exp": None}),
    timm_adopt.but({"decoupled": True}, DECOUPLED),
    timm_adopt.but({"maximize": True}),
    po_adopt,
    po_adopt.but({"clip_lambda": None}, {"clip_by": None}),
    po_adopt.but({"weight_decouple": True}, DECOUPLED | {"decay_first_step": True}),
    row("heavyball:ADOPT", adopt, clip_by=None, bias_correction=True, **DECOUPLED),
    timm_belief,
    timm_belief.but({"degenerated_to_sgd": False}),
    timm_belief.but({"rectify": False, "amsgrad": True}),
    timm_belief.but({"rectify": False, "decoupled_decay": False}, {"rectify": False} | L2),
    po_belief,
    po_belief.but({"rectify": True}),
    po_belief.but(
        {"rectify": True, "ams_bound": True},
        {"rectify": True, "amsgrad": True, "rectify_maximum": True},
    ),
    timm_belief.but({"amsgrad": True}),
    to_belief,
    to_belief.but({"amsgrad": True}, {"amsgrad": True, "first_release": True}),
    to_belief.but({"rectify": True}, {"rectify": True, "first_release": True}),
    to_belief.but({"weight_decouple": True}, DECOUPLED),
    adafactor,
    adafactor.but({"scale_parameter": False, "beta1": 0.6}),
    row("came_pytorch:CAME", came),
    authors_prodigy,
    authors_prodigy.but({"decouple": False}, L2),
    authors_prodigy.but({"use_bias_correction": True}, {"bias_correction": True}),
    authors_prodigy.but({"safeguard_warmup": True, "growth_rate": 1.5}),
]
# On a square matrix, whose gradient fixes both bases. Each refreshes several times.
AGREE_ON_A_SQUARE = [
    to_shampoo,
    po_shampoo,
    po_soap,
    po_soap.but({"correct_bias": False}),
    authors_galore,
    authors_galore.but({"correct_bias": False}),
]
# These treat a tensor of zeros in their own way.
AGREE_UNLESS_ZERO = [to_lars, to_lars.but(NESTEROV), bnb_lamb.but({"eps": 0.0} | NO_DECAY)]
# What no option of the reference computes, beside the nearest.
DIFFER = [
    bnb_lamb.but(NO_DECAY),
    bnb_lamb.but({"eps": 0.0}, {"eps": 0.0} | DECOUPLED),
    row("bitsandbytes.optim:LARS", lars, lr_in_buffer=False, trust_coefficient=0.02),
    to_belief.but({"amsgrad": True}),
    to_belief.but({"rectify": True}),
    optimi_adan.but({"adam_wd": True}, {"proximal": False}),
]


@pytest.fixture(scope="module", autouse=True)
def timm_without_models():
    """timm's models need torchvision, which its optimizers do not."""
    with pytest.MonkeyPatch.context() as patch:
        if "timm" not in sys.modules and (spec := importlib.util.find_spec("timm")):
            patch.setitem(sys.modules, "timm", importlib.util.module_from_spec(spec))
            patch.setitem(sys.modules, "timm.models", MagicMock())
        yield
    if "timm" not in sys.modules:
        for name in [name for name in sys.modules if name.startswith("timm.")]:
            del sys.modules[name]


@pytest.fixture(autouse=True)
def float64_scalars():
    """heavyball works out its learning rate in the default dtype."""
    default = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(default)


def problems(zeros=True, square=False):
    """Starts and gradients: either side of each clamp, of `eps`, and of the rule for matrices."""
    rng = np.random.default_rng(0)
    cases = [((4, 5), 4, 1), ((3, 4), 0.1, 10), ((7,), 1, 0.1), *[((2, 3), 0, 1)] * zeros]
    for shape, param_scale, grad_scale in [((4, 4), 1, 1)] if square else cases:
        sizes = grad_scale * 10 ** rng.uniform(-1, 0.5, (len(RATES), *shape))
        yield param_scale * rng.normal(size=shape), sizes * rng.choice([-1, 1], sizes.shape)


def published(row, start, grads, dtype):
    module, name = row.target.split(":")
    package, kwargs = pytest.importorskip(module), NUMBERS[row.reference] | row.kwargs
    if module == "heavyball":
        package.utils.compile_mode = None
        kwargs["storage_dtype"] = "float64"

    param = torch.tensor(start, dtype=dtype, requires_grad=True)
    keys = PROJECTION | {"proj_type": "std"} if row.reference is galore else {}
    optimizer = getattr(package, name)([{"params": [param], **keys}], lr=RATES[0], **kwargs)
    if hasattr(optimizer, "train"):
        optimizer.train()
    for lr, grad in zip(RATES, grads, strict=True):
        optimizer.param_groups[0]["lr"] = lr
        param.grad = torch.tensor(grad, dtype=dtype)
        optimizer.step()
        yield param.detach().numpy().copy()


def expected(row, param, grads):
    state, options = {}, NUMBERS[row.reference] | row.options
    for t, (lr, grad) in enumerate(zip(RATES, grads, strict=True), start=1):
        now = {name: value(t) if callable(value) else value for name, value in options.items()}
        param, state = row.reference(param, grad, state, t=t, lr=lr, **now)
        yield param


def gap(row, problems):
    """The largest difference on any step, relative to the tensor, and the most that rounding is."""
    # bitsandbytes computes in float32 whatever it is given.
    single = row.target.startswith("bitsandbytes")
    dtype, tolerance = (torch.float32, 4e-6) if single else (torch.float64, 1e-12)
    if row.reference in (came, paper_adafactor, prodigy, shampoo, soap, galore):
        dtype, tolerance = torch.float32, 2e-5  # so do these, in part
    gaps = []
    for start, grads in problems:
        theirs = np.array(list(published(row, start, grads, dtype)))
        ours = np.array(list(expected(row, start, grads)))
        gaps.append(abs(theirs - ours).max() / abs(ours).max())
    return np.max(gaps), tolerance


@pytest.mark.parametrize("row", AGREE + AGREE_UNLESS_ZERO, ids=str)
def test_agrees(row):
    difference, tolerance = gap(row, problems(zeros=row in AGREE))
    assert difference < tolerance


@pytest.mark.parametrize("row", AGREE_ON_A_SQUARE, ids=str)
def test_agrees_past_a_refresh(row):
    difference, tolerance = gap(row, problems(square=True))
    assert difference < tolerance


@pytest.mark.parametrize("row", DIFFER, ids=str)
def test_differs(row):
    difference, tolerance = gap(row, problems(zeros=False))
    assert difference > 100 * tolerance
