"""Each known defect that a set-up alone can meet is reported for it, and not for its workaround."""

import contextlib
import warnings

import pytest
import torch
from torch import bfloat16, complex64, float16, float32, optim
from torch.optim import lr_scheduler as lr
from torch.optim import swa_utils as swa

from optim_db.defects import DEFECTS
from optimcheck import check_setup
from optimcheck.subjects.host.machine import BUILD


def weight(dtype=float32, shape=(8, 8), view=lambda t: t, grad=None):
    p = view(torch.full(shape, 0.01, dtype=dtype)).detach().requires_grad_()
    p.grad = grad and grad(torch.ones(p.shape, dtype=dtype))
    return p


def sparse(t):
    return t.to_sparse()


def sequence(*parts, milestone=2, rate=0.1):
    optimizer = optim.SGD([weight()], lr=rate)
    return optimizer, lr.SequentialLR(optimizer, [part(optimizer) for part in parts], [milestone])


def scheduled(cls, **options):
    return (optimizer := optim.SGD([weight()], lr=0.1)), cls(optimizer, **options)


def nested(optimizer):
    return lr.SequentialLR(optimizer, [lr.LinearLR(optimizer), lr.ConstantLR(optimizer)], [1])


def averaged(buffer=None, dtype=float32, **options):
    model = torch.nn.Linear(2, 2).to(dtype)
    model.register_buffer("extra", buffer)
    return optim.SGD([weight()], lr=0.1), None, swa.AveragedModel(model, **options)


def warming_up(optimizer, start):
    return optimizer, lr.LambdaLR(optimizer, lambda step: start)


class Placed(torch.Tensor):
    """As much of a DTensor as is read, on two ranks."""

    device_mesh = torch.empty(2)


def sharded(shape=(8, 8)):
    from torch.distributed.tensor import Shard

    p = torch.ones(shape).as_subclass(Placed).detach().requires_grad_()
    p.placements = [Shard(0)]
    return p


def maybe_sharded(cls, shape=(8, 8), **options):
    return lambda bad: cls([sharded(shape) if bad else weight()], **options)


def learnt_lr(bad):
    rate = torch.tensor(0.1, requires_grad=True)
    return optim.SGD([weight()], lr=rate, differentiable=True, foreach=bad)


#: By defect, a set-up that meets it if `bad`, and else has its workaround.
SETUPS = {
    "asgd-foreach-eta": lambda bad: optim.ASGD([weight()], lr=0.1, lambd=0.1, foreach=bad),
    "muon-bfloat16-buffer": lambda bad: optim.Muon([weight(bfloat16)], nesterov=not bad),
    "adafactor-shared-eps": lambda bad: optim.Adafactor(
        [weight(bfloat16), weight()], eps=(None if bad else 1e-7, 1e-3)
    ),
    "sequential-lr-tensor": lambda bad: sequence(
        lr.LinearLR, lr.ConstantLR, rate=torch.tensor(0.1) if bad else 0.1
    ),
    "adagrad-group-accumulator": lambda bad: optim.Adagrad(
        [{"params": [weight()], "initial_accumulator_value": 2.0}],
        initial_accumulator_value=0 if bad else 2.0,
    ),
    "fused-ignores-strides": lambda bad: optim.AdamW(
        [weight(view=torch.t, grad=torch.clone)], fused=bad or None, foreach=not bad or None
    ),
    "sgd-fused-half": lambda bad: optim.SGD([weight(bfloat16 if bad else float32)], fused=True),
    "adagrad-fused-half-options": lambda bad: optim.Adagrad(
        [weight(bfloat16 if bad else float32)], fused=True
    ),
    "foreach-complex-maximize": lambda bad: optim.Adam(
        [weight(complex64)], maximize=True, foreach=bad
    ),
    "lbfgs-complex": lambda bad: optim.LBFGS([weight(complex64 if bad else float32)]),
    "sparse-adam-accepts-complex": lambda bad: optim.SparseAdam(
        [weight(complex64 if bad else float32)]
    ),
    "conj-view": lambda bad: optim.Adam([weight(complex64, grad=torch.conj if bad else None)]),
    "sgd-foreach-conj-view": lambda bad: optim.SGD(
        [weight(complex64, view=torch.conj if bad else torch.clone)], lr=0.1, foreach=True
    ),
    "adagrad-foreach-sparse-maximize": lambda bad: optim.Adagrad(
        [weight(grad=sparse)], maximize=True, foreach=bad
    ),
    "adagrad-sparse-complex": lambda bad: optim.Adagrad(
        [weight(complex64, grad=sparse if bad else None)]
    ),
    "sparse-storage-offset": lambda bad: optim.SGD(
        [weight(shape=(3, 8), view=lambda t: t[int(bad)], grad=sparse)], lr=0.1
    ),
    "sgd-foreach-sparse": lambda bad: optim.SGD(
        [weight(grad=sparse)], lr=0.1, maximize=True, foreach=bad
    ),
    "lbfgs-strided-gradient": lambda bad: optim.LBFGS(
        [weight(view=torch.t, grad=None if bad else torch.clone)]
    ),
    "adafactor-empty-parameter": lambda bad: optim.Adafactor([weight(shape=(0 if bad else 2, 3))]),
    "adam-vector-betas": lambda bad: optim.Adam(
        [weight()], betas=tuple(torch.tensor([beta] if bad else beta) for beta in (0.9, 0.99))
    ),
    "adam-capturable-lr-zero": lambda bad: warming_up(
        optim.Adam([weight()], capturable=True, foreach=False), 0 if bad else 0.1
    ),
    "radam-capturable-rectifier": lambda bad: optim.RAdam(
        [weight()], betas=(0.9, 0.9999), capturable=bad
    ),
    "radam-capturable-default-dtype": lambda bad: optim.RAdam(
        [weight()], capturable=True, foreach=bad
    ),
    "adam-tensor-beta-half": lambda bad: optim.Adam(
        [weight(bfloat16)], betas=tuple(torch.tensor(b) if bad else b for b in (0.99, 0.999))
    ),
    "asgd-default-dtype": lambda bad: optim.ASGD([weight()]),
    "rprop-eta-near-one": lambda bad: optim.Rprop(
        [weight(bfloat16)], etas=(0.999 if bad else 0.5, 1.2)
    ),
    "sgd-differentiable-foreach-lr": learnt_lr,
    "float16-eps": lambda bad: optim.Adam([weight(float16)], eps=1e-8 if bad else 1e-4),
    "adafactor-local-norm": maybe_sharded(lambda params: optim.Adafactor(params)),
    "adafactor-sharded-factors": maybe_sharded(lambda params: optim.Adafactor(params)),
    "dtensor-no-strategy": lambda bad: optim.SGD([sharded()], fused=bad, foreach=not bad),
    "dtensor-beside-plain": lambda bad: optim.Adam(
        [sharded(), weight()] if bad else [{"params": [p]} for p in (sharded(), weight())],
        foreach=True,
    ),
    "rprop-sharded-masks": maybe_sharded(optim.Rprop),
    "dtensor-empty-shard": lambda bad: optim.Muon([sharded((1 if bad else 2, 4))]),
    "zero-total-iters": lambda bad: scheduled(lr.LinearLR, total_iters=0 if bad else 1),
    "constant-lr-zero-factor": lambda bad: scheduled(lr.ConstantLR, factor=0 if bad else 1e-8),
    "multiplicative-lr-in-sequence": lambda bad: sequence(
        lr.LinearLR, lambda o: lr.MultiplicativeLR(o, lambda t: 0.5 if t or bad else 1)
    ),
    "swalr-in-sequence": lambda bad: (
        sequence(lr.LinearLR, lambda o: swa.SWALR(o, 0.01))
        if bad
        else scheduled(swa.SWALR, swa_lr=0.01)
    ),
    "sequential-lr-starts-nested": lambda bad: sequence(
        nested if bad else lr.LinearLR, lr.LinearLR
    ),
    "sequential-lr-reaches-nested": lambda bad: sequence(
        lr.LinearLR, nested if bad else lr.LinearLR
    ),
    "sequential-lr-zero-milestone": lambda bad: sequence(
        lr.LinearLR, lr.ConstantLR, milestone=0 if bad else 1
    ),
    "ema-integer-buffers": lambda bad: averaged(
        torch.arange(9), multi_avg_fn=swa.get_ema_multi_avg_fn(0.9999), use_buffers=bad
    ),
    "swa-integer-buffers": lambda bad: averaged(
        torch.tensor(0),
        use_buffers=True,
        **{"multi_avg_fn": swa.get_swa_multi_avg_fn()} if bad else {"avg_fn": swa.get_swa_avg_fn()},
    ),
    "swa-boolean-buffers": lambda bad: averaged(torch.ones(2, dtype=torch.bool), use_buffers=bad),
    "ema-half-precision": lambda bad: averaged(
        dtype=bfloat16 if bad else float32, multi_avg_fn=swa.get_ema_multi_avg_fn()
    ),
}
#: The constructor raises on the first; on the second, the first step does, with or without it.
NEVER_LIVE = {"cycle-without-rise", "sgd-fused-late-refusal"}


@contextlib.contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(float32)


def defects_of(name, bad):
    half = name == "radam-capturable-default-dtype" or (name == "asgd-default-dtype" and bad)
    with warnings.catch_warnings(), default_dtype(bfloat16 if half else float32):
        warnings.simplefilter("ignore")
        built = SETUPS[name](bad)
        answer = check_setup(*built if isinstance(built, tuple) else [built])
    print(answer)
    return [problem.defect for problem in answer.problems]


def test_every_defect_with_no_condition_has_a_setup():
    assert {defect.id for defect in DEFECTS if not defect.condition} - SETUPS.keys() == NEVER_LIVE


@pytest.mark.parametrize("name", [d.id for d in DEFECTS if d.id in SETUPS and d.present_in(BUILD)])
def test_it_is_reported_and_its_workaround_is_not(name):
    assert name in defects_of(name, bad=True)
    assert name not in defects_of(name, bad=False)
