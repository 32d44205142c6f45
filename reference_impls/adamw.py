from typing import Any

from .adam import adam
from .common import Array, State


def adamw(
    param: Array, grad: Array, state: State, *, t: int, **options: Any
) -> tuple[Array, State]:
    """AdamW (Loshchilov and Hutter, arXiv:1711.05101): Adam with decoupled weight decay.

    The paper scales the decay by the schedule's multiplier; torch scales it by `lr` itself.
    """
    return adam(param, grad, state, t=t, decoupled_weight_decay=True, **options)
