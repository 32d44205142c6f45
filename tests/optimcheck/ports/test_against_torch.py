"""When the ports equal torch's optimizers and when they do not, as the manual states it."""

from dataclasses import replace

import pytest
import torch

import optimcheck
from optimcheck.ports import Caffe2SGD, MindSporeAdam

ENTRIES = {entry.name: entry for entry in optimcheck.DATABASE}
GRADS = torch.randn(6, 17, generator=torch.Generator().manual_seed(0))
ADAM = {"lr": 0.1, "betas": (0.6, 0.9), "eps": 0.1}


def stepped(cls, grads=GRADS, schedule=lambda t: {}, **options):
    """The parameter after the last gradient. `schedule(t)` gives the options to change."""
    param = torch.ones(17)
    optimizer = cls([param], **options)
    for t, grad in enumerate(grads, 1):
        optimizer.param_groups[0].update(schedule(t))
        param.grad = grad.clone()
        optimizer.step()
    return param


def assert_far_apart(a, b):
    assert (a - b).abs().max() > 0.01


def test_the_adams_agree_once_torchs_eps_follows_the_bias_correction():
    ours = stepped(MindSporeAdam, **ADAM)
    assert_far_apart(ours, stepped(torch.optim.Adam, **ADAM))
    theirs = stepped(
        torch.optim.Adam, schedule=lambda t: {"eps": 0.1 / (1 - 0.9**t) ** 0.5}, **ADAM
    )
    torch.testing.assert_close(ours, theirs)


def test_at_their_defaults_only_tiny_gradients_tell_the_adams_apart():
    torch.testing.assert_close(stepped(MindSporeAdam), stepped(torch.optim.Adam))

    tiny = torch.full((1, 17), 1e-7)
    ours, theirs = (1 - stepped(cls, tiny) for cls in (MindSporeAdam, torch.optim.Adam))
    # The first step is lr * g / (g + eps), with eps / sqrt(0.001) for eps in the port.
    assert (ours / theirs).tolist() == pytest.approx([(10 + 1) / (10 + 1000**0.5)] * 17, rel=1e-3)


@pytest.mark.parametrize("momentum_decay", [4e-3, 1e4], ids=["default", "no warm-up"])
def test_the_nesterov_form_is_not_nadam_even_without_eps(momentum_decay):
    options = {**ADAM, "eps": 0}
    assert_far_apart(
        stepped(MindSporeAdam, use_nesterov=True, **options),
        stepped(torch.optim.NAdam, momentum_decay=momentum_decay, **options),
    )


@pytest.mark.parametrize("nesterov", [False, True])
def test_at_a_constant_rate_caffe2_sgd_is_torchs_on_the_averaged_gradient(nesterov):
    options = {"momentum": 0.8, "nesterov": nesterov, "weight_decay": 0.3}
    ours = stepped(Caffe2SGD, lr=0.1, lr_mult=2, iter_size=2, gpu_num=3, **options)
    averaged = GRADS.view(3, 2, 17).mean(dim=1) / 3
    torch.testing.assert_close(ours, stepped(torch.optim.SGD, averaged, lr=0.2, **options))


def test_a_change_of_rate_separates_the_sgds_only_if_there_is_momentum():
    def both(momentum):
        return (
            stepped(cls, schedule=lambda t: {"lr": 0.5 if t <= 3 else 0.05}, momentum=momentum)
            for cls in (Caffe2SGD, torch.optim.SGD)
        )

    assert_far_apart(*both(momentum=0.8))
    torch.testing.assert_close(*both(momentum=0))


def judged(entry):
    results = optimcheck.check_optimizer(entry, checks=["reference"], dtypes=["float32"])
    ran = [result for result in results if result.verdict != "skipped"]
    assert {result.impl for result in ran} == {"forloop", "foreach"}
    return ran


def with_torchs(name, target, foreign, **changes):
    """A port's entry for one of torch's classes, without the options that torch does not have."""
    entry = ENTRIES[name]
    defaults = {option: value for option, value in entry.defaults.items() if option not in foreign}
    return replace(entry, target=target, name="", defaults=defaults, edges=[], **changes)


def failures(results):
    """The cases' options, once it is plain that only the arithmetic is at fault."""
    assert {result.verdict for result in results} == {"failed"}
    findings = [f for result in results for f in result.findings if f.kind != "convention"]
    assert {(finding.kind, finding.symptom) for finding in findings} == {
        ("wrong", "the parameter differs from the reference")
    }
    return [finding.kwargs for finding in findings]


@pytest.mark.parametrize("name", ["MindSporeAdam", "Caffe2SGD"])
def test_the_shipped_entry_passes_against_its_reference(name):
    assert {result.verdict for result in judged(ENTRIES[name])} == {"passed"}


def test_torchs_adam_fails_against_the_mindspore_reference():
    axes = {**ENTRIES["MindSporeAdam"].axes}
    del axes["use_nesterov"]
    entry = with_torchs("MindSporeAdam", torch.optim.Adam, ["use_nesterov"], axes=axes, budgets=())
    assert {kwargs.get("eps") for kwargs in failures(judged(entry))} >= set(axes["eps"])


def test_torchs_sgd_fails_against_the_caffe2_reference_where_it_has_momentum():
    entry = with_torchs(
        "Caffe2SGD",
        torch.optim.SGD,
        ["iter_size", "gpu_num", "lr_mult"],
        axes={"lr": [0.1, 0.25], "momentum": [0, 0.8], "weight_decay": [0, 0.3]},
        decay=optimcheck.COUPLED,
        # The two keep different state, so only the parameters are compared.
        step_count=None,
        state_names={"accumulated_grad": None, "momentum_buffer": None},
    )
    assert {kwargs.get("momentum") for kwargs in failures(judged(entry))} == {0.8}
