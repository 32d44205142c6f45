from dataclasses import replace

from reference_impls import adamw

from .. import BETA_KEYWORDS, DECOUPLED, AsTensor, Dispatch, describe_torch_functional
from . import adam

ENTRY = replace(
    adam.ENTRY,
    target="torch.optim:AdamW",
    name="AdamW",
    reference=adamw,
    defaults={
        "lr": 1e-3,
        "betas": (0.9, 0.999),
        "eps": 1e-8,
        "amsgrad": False,
        "weight_decay": 1e-2,
        "maximize": False,
    },
    decay=DECOUPLED,
    axes={
        "lr": [0.1, 0.25],
        "betas": [(0.85, 0.95), (0.35, 0.6)],
        "eps": [1e-2, 0.2],
        "amsgrad": [False, True],
        "weight_decay": [0, 0.3],
        "maximize": [False, True],
    },
    dispatch=Dispatch(
        functional="torch.optim.adamw:adamw", forloop_when=[{"fused": False}, {"lr": AsTensor(0.1)}]
    ),
    functional=describe_torch_functional(
        "adamw", "exp_avg", "exp_avg_sq", "max_exp_avg_sq", "step", keywords=BETA_KEYWORDS
    ),
)
