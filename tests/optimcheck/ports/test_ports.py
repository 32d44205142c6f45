"""The two ports, used as someone who trains with them would."""

import copy
import io
import runpy
from functools import partial
from pathlib import Path

import pytest
import torch

from optimcheck.ports import Caffe2SGD, MindSporeAdam

REPLAY = Path(__file__).parents[2] / "reference_impls/recordings/replay.py"
trajectories = runpy.run_path(str(REPLAY))["trajectories"]

each_impl = pytest.mark.parametrize("foreach", [False, True], ids=["forloop", "foreach"])
each_class = pytest.mark.parametrize("cls", [MindSporeAdam, Caffe2SGD])
each_port = pytest.mark.parametrize(
    "port",
    [
        partial(MindSporeAdam, lr=0.05, use_nesterov=True),
        partial(Caffe2SGD, lr=0.1, momentum=0.8, nesterov=True, weight_decay=1e-4, iter_size=3),
    ],
    ids=lambda port: port.func.__name__,
)

INPUTS = torch.randn(4, 8, 3, generator=torch.Generator().manual_seed(0))
WEIGHT, BIAS = torch.tensor([[1.0, -2.0, 0.5]]), torch.tensor([0.7])


def new_model(dtype=torch.float32):
    model = torch.nn.Linear(3, 1, dtype=dtype)
    for param in model.parameters():
        torch.nn.init.zeros_(param)
    return model


def train(model, optimizer, calls, sign=1):
    for call in calls:
        x = INPUTS[call % len(INPUTS)]
        error = model(x.to(model.weight.dtype)) - (x @ WEIGHT.T + BIAS)
        (sign * error.square().mean()).backward()
        optimizer.step()
        optimizer.zero_grad()


def assert_identical(got, expected):
    torch.testing.assert_close(got, expected, rtol=0, atol=0)


@each_impl
@each_port
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_it_fits_a_linear_model(port, foreach, dtype):
    model = new_model(dtype)
    train(model, port(model.parameters(), foreach=foreach), range(150))
    assert model.weight[0].tolist() == pytest.approx(WEIGHT[0].tolist(), abs=0.01)
    assert model.bias.item() == pytest.approx(BIAS.item(), abs=0.01)


@each_impl
@pytest.mark.parametrize("trajectory", list(trajectories("mindspore", "caffe2", "optax")), ids=str)
def test_it_matches_the_recordings(trajectory, foreach):
    cls = {"mindspore_adam": MindSporeAdam, "caffe2_sgd": Caffe2SGD}[trajectory.reference]
    tensor = partial(torch.tensor, dtype=getattr(torch, trajectory.dtype))

    def one_step(param, grad, state, *, t, **options):
        p = tensor(param)
        p.grad = tensor(grad)
        optimizer = cls([p], foreach=foreach, **options)
        if state:
            optimizer.state[p] = {"step": t - 1, **{k: tensor(v) for k, v in state.items()}}
        optimizer.step()
        return p.numpy(), {name: optimizer.state[p][name].numpy() for name in cls.buffers}

    # The port and the framework each stay within one tolerance of the exact step.
    assert trajectory.error_of(one_step) <= 2


@each_impl
@each_port
def test_maximize_climbs_the_negated_loss(port, foreach):
    down, up = new_model(), new_model()
    train(down, port(down.parameters(), foreach=foreach), range(7))
    train(up, port(up.parameters(), foreach=foreach, maximize=True), range(7), sign=-1)
    assert_identical(up.state_dict(), down.state_dict())


@each_impl
@pytest.mark.parametrize(
    ("cls", "own"),
    [
        (MindSporeAdam, {"lr": 0.3, "betas": (0.4, 0.7), "eps": 0.1, "use_nesterov": True}),
        (Caffe2SGD, {"momentum": 0.8, "weight_decay": 0.3, "iter_size": 2, "lr_mult": 2}),
    ],
)
def test_groups_step_as_separate_optimizers_would(cls, own, foreach):
    port = partial(cls, lr=0.1, foreach=foreach)
    together, apart = torch.ones(2, 3), torch.ones(2, 3)
    params = [*together, *apart]
    optimizers = [
        port([{"params": [params[0]]}, {"params": [params[1]], **own}]),
        port([params[2]]),
        port([params[3]], **own),
    ]
    for grad in INPUTS[0]:
        for param in params:
            param.grad = grad
        for optimizer in optimizers:
            optimizer.step()
    assert_identical(together, apart)
    assert not torch.equal(*together)


@each_impl
def test_each_parameter_counts_only_the_calls_in_which_it_has_a_gradient(foreach):
    steady, rare = torch.zeros(1), torch.zeros(1)
    optimizer = Caffe2SGD([steady, rare], lr=1, iter_size=2, foreach=foreach)
    history = []
    for grad in (2.0, None, 4.0):
        steady.grad, rare.grad = torch.ones(1), grad and torch.tensor([grad])
        optimizer.step()
        history.append((steady.item(), rare.item()))
    assert history == [(0, 0), (-1, 0), (-1, -3)]


@each_impl
@each_port
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
@pytest.mark.parametrize("stop", [0, 3, 4, 5])  # after 4 and 5 calls a batch is half accumulated
def test_a_checkpoint_resumes_exactly(port, foreach, dtype, stop):
    model, file = new_model(dtype), io.BytesIO()
    optimizer = port(model.parameters(), foreach=foreach)
    train(model, optimizer, range(stop))
    torch.save([model.state_dict(), optimizer.state_dict()], file)
    train(model, optimizer, range(stop, 10))

    file.seek(0)
    weights, state = torch.load(file, weights_only=True)
    resumed_model = new_model(dtype)
    resumed = port.func(resumed_model.parameters())  # the options come from the checkpoint too
    resumed_model.load_state_dict(weights)
    resumed.load_state_dict(state)
    train(resumed_model, resumed, range(stop, 10))

    assert_identical(resumed_model.state_dict(), model.state_dict())
    assert_identical(resumed.state_dict()["state"], optimizer.state_dict()["state"])


@each_port
def test_loading_shares_no_tensor_with_the_source(port):
    model, other = new_model(), new_model()
    source, loaded = port(model.parameters()), port(other.parameters())
    train(model, source, range(4))
    before = copy.deepcopy(source.state_dict()["state"])
    loaded.load_state_dict(source.state_dict())
    train(other, loaded, range(4))
    assert_identical(source.state_dict()["state"], before)


@each_class
def test_a_scheduler_sets_the_rate(cls):
    param = torch.zeros(1)
    optimizer = cls([param], lr=0.5)
    scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, gamma=0.5)
    for _ in range(3):
        param.grad = torch.ones(1)  # under a gradient of 1, both rules step by the rate
        optimizer.step()
        scheduler.step()
    assert param.item() == pytest.approx(-(0.5 + 0.25 + 0.125))


@each_class
def test_a_closure_may_differentiate_and_its_loss_is_returned(cls):
    param = torch.ones(1, requires_grad=True)

    def closure():
        loss = (param + 2).sum()
        loss.backward()
        return loss

    assert cls([param], lr=0.25).step(closure).item() == 3
    assert param.item() == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("cls", "option", "value"),
    [
        (MindSporeAdam, "lr", -1),
        (MindSporeAdam, "lr", float("nan")),
        (MindSporeAdam, "eps", -1e-8),
        (MindSporeAdam, "betas", (1.0, 0.9)),
        (MindSporeAdam, "betas", (0.9, -0.1)),
        (MindSporeAdam, "betas", (0.9,)),
        (Caffe2SGD, "lr", -1),
        (Caffe2SGD, "momentum", -0.5),
        (Caffe2SGD, "weight_decay", float("nan")),
        (Caffe2SGD, "lr_mult", -1),
        (Caffe2SGD, "iter_size", 0),
        (Caffe2SGD, "iter_size", 1.5),
        (Caffe2SGD, "gpu_num", 0),
    ],
)
def test_a_bad_option_is_refused_by_name_wherever_it_is_given(cls, option, value):
    with pytest.raises(ValueError, match=f"^{option} must be"):
        cls([torch.zeros(1)], **{option: value})

    optimizer = cls([torch.zeros(1)])
    with pytest.raises(ValueError, match=f"^{option} must be"):
        optimizer.add_param_group({"params": [torch.zeros(1)], option: value})
    assert len(optimizer.param_groups) == 1


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64, torch.complex64], ids=str)
def test_mindspore_adam_refuses_other_dtypes(dtype):
    with pytest.raises(TypeError, match=f"float16 or float32 parameters, not {dtype}"):
        MindSporeAdam([torch.zeros(1, dtype=dtype)])


@each_class
def test_a_sparse_gradient_is_refused_before_any_group_moves(cls):
    dense, sparse = torch.ones(2), torch.ones(2)
    dense.grad, sparse.grad = torch.ones(2), torch.ones(2).to_sparse()
    optimizer = cls([{"params": [dense]}, {"params": [sparse]}])
    with pytest.raises(RuntimeError, match="does not support sparse gradients"):
        optimizer.step()
    assert dense.tolist() == sparse.tolist() == [1, 1]
    assert not optimizer.state


@each_impl
def test_a_float16_second_moment_that_underflows_leaves_only_eps_under_the_step(foreach):
    param = torch.zeros(1, dtype=torch.float16)
    optimizer = MindSporeAdam([param], foreach=foreach)
    for grad in (1e-3, 0):
        param.grad = torch.full_like(param, grad)
        optimizer.step()
    # v = 1e-9 is stored as 0, so the second step is lr * sqrt(1 - b2**2) / (1 - b1**2) * m / eps.
    assert optimizer.state[param]["exp_avg_sq"].item() == 0
    assert param.item() == pytest.approx(-1e-3 * 0.001999**0.5 / 0.19 * 9e-5 / 1e-8, rel=3e-3)
