"""Changes that go with any rule, each written once.

A modifier takes the rule that it wraps, uses its own options, and passes the others on::

    reference = modified(adam, decaying, cautious)
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .common import Array, State, centralized, with_caution
from .signatures import get_signature

Rule = Callable[..., tuple[Array, State]]


def modified(rule: Rule, *modifiers: Rule) -> Rule:
    """The rule inside these modifiers, the outermost first."""
    taken = dict(_options(rule))
    for modifier in reversed(modifiers):
        rule = functools.partial(modifier, rule)
        taken |= _options(modifier)
    return _taking(rule, taken) if modifiers else rule


def hybrid(for_matrices: Rule, for_vectors: Rule) -> Rule:
    """One rule for two dimensions or more, and one for fewer. Each gets the options it names."""
    takes = {rule: _options(rule) for rule in (for_matrices, for_vectors)}

    def step(param: Array, grad: Array, state: State, **options: Any) -> tuple[Array, State]:
        rule = for_matrices if param.ndim > 1 else for_vectors
        return rule(param, grad, state, **{k: v for k, v in options.items() if k in takes[rule]})

    return _taking(step, takes[for_matrices] | takes[for_vectors])


def _options(function: Rule) -> dict[str, inspect.Parameter]:
    parameters = get_signature(function).parameters
    return {name: p for name, p in parameters.items() if p.kind is p.KEYWORD_ONLY}


def _taking(rule: Any, options: dict[str, inspect.Parameter]) -> Rule:
    """The rule, with a signature that names these options, so that a misspelt one is refused."""
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    arrays = [inspect.Parameter(name, kind) for name in ("param", "grad", "state")]
    rule.__signature__ = inspect.Signature([*arrays, *options.values()])
    named: Rule = rule
    return named


def maximizing(
    rule: Rule, param: Array, grad: Array, state: State, *, maximize: bool = False, **options: Any
) -> tuple[Array, State]:
    """Descend the negated loss. This goes outside every modifier that reads the gradient."""
    return rule(param, -grad if maximize else grad, state, **options)


def clipping(
    rule: Rule,
    param: Array,
    grad: Array,
    state: State,
    *,
    total_norm: Callable[[], Array],
    max_grad_norm: float | None = None,
    clip_norm_of: str = "all",
    **options: Any,
) -> tuple[Array, State]:
    """Scale the gradient down to a norm (Pascanu et al., arXiv:1211.5063).

    The norm is that of "all" the gradients together, or of this "tensor" alone.
    """
    if max_grad_norm:
        norm = total_norm() if clip_norm_of == "all" else np.linalg.norm(grad)
        grad = grad / np.maximum(norm / max_grad_norm, 1)
    return rule(param, grad, state, **options)


def decaying(
    rule: Rule,
    param: Array,
    grad: Array,
    state: State,
    *,
    lr: float,
    weight_decay: float = 0,
    decay: str = "decoupled",
    decoupled_weight_decay: bool | None = None,
    fixed_decay: bool = False,
    **options: Any,
) -> tuple[Array, State]:
    """Weight decay, in one of its forms.

    "l2" is a penalty in the loss. The others shrink the parameter itself (Loshchilov and Hutter,
    arXiv:1711.05101): "decoupled" before the step, "after" it, or by a "proximal" step.
    `decoupled_weight_decay` is a flag that chooses between the two kinds.
    With `fixed_decay`, the shrinking does not follow `lr`.
    """
    if not weight_decay:
        return rule(param, grad, state, lr=lr, **options)
    if decay == "l2" if decoupled_weight_decay is None else not decoupled_weight_decay:
        return rule(param, grad + weight_decay * param, state, lr=lr, **options)
    shrink = weight_decay if fixed_decay else lr * weight_decay
    if decay in ("after", "proximal"):
        param, state = rule(param, grad, state, lr=lr, **options)
        return param * (1 - shrink) if decay == "after" else param / (1 + shrink), state
    return rule(param * (1 - shrink), grad, state, lr=lr, **options)


def centralizing(
    rule: Rule,
    param: Array,
    grad: Array,
    state: State,
    *,
    centralize: bool = True,
    only_convolutions: bool = False,
    **options: Any,
) -> tuple[Array, State]:
    """Gradient centralisation (Yong et al., arXiv:2004.01461): each row's mean is taken out."""
    if centralize and grad.ndim > (3 if only_convolutions else 1):
        grad = centralized(grad)
    return rule(param, grad, state, **options)


def cautious(
    rule: Rule,
    param: Array,
    grad: Array,
    state: State,
    *,
    caution: bool = True,
    caution_scale: str | None = "mean",
    **options: Any,
) -> tuple[Array, State]:
    """Cautious updates: no element moves against its gradient. This goes inside the decay."""
    stepped, state = rule(param, grad, state, **options)
    if not caution:
        return stepped, state
    return param - with_caution(param - stepped, grad, caution_scale), state


def looking_ahead(
    rule: Rule,
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lookahead_steps: int = 5,
    lookahead_alpha: float = 0.5,
    **options: Any,
) -> tuple[Array, State]:
    """Lookahead (Zhang et al., arXiv:1907.08610): every few steps, go part of the way back."""
    slow = state.get("slow_param", param)
    fast, state = rule(param, grad, state, t=t, **options)
    if lookahead_steps and t % lookahead_steps == 0:
        fast = slow = slow + lookahead_alpha * (fast - slow)
    return fast, {**state, "slow_param": slow}
