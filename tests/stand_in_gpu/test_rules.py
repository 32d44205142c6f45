"""The stand-in GPU keeps each of its rules, and has each fault that is seeded.

Run as a script, this file is a server. It imports torch once, and for each test that it is sent
the name of, forks a process that installs the device and runs the test's body.
"""

import copy
import io
import json
import pickle
import subprocess
import sys
import traceback
from functools import partial
from unittest import mock

import pytest
import torch
from torch.optim import SGD, Adagrad, Adam, AdamW

from optim_db.devices import DEVICE_TYPES
from optimcheck import DATABASE
from optimcheck.core import forking
from optimcheck.subjects.host.emulation import Kernels
from optimcheck.subjects.host.torch_state import warm_up

pytestmark = [
    pytest.mark.default_torch,
    pytest.mark.skipif(not forking.AVAILABLE, reason="needs fork"),
]

CHUNK = 65_536
BODIES = {}


def on_stand_in(rules="cuda", fault=None):
    """Make a test of a function, which then runs in a new process that has the device."""

    def decorate(body):
        BODIES[body.__name__] = (body, rules, fault)

        def test(server):
            print(body.__name__, file=server.stdin, flush=True)
            failure = json.loads(server.stdout.readline())
            assert not failure, failure

        return test

    return decorate


@pytest.fixture(scope="module")
def server(gpu_environment):
    environment = {**gpu_environment(), "TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, __file__], env=environment, **pipes) as process:
        yield process


def serve():
    warm_up()
    for name in sys.stdin:
        failure = forking.forked(partial(failure_of, *BODIES[name.strip()]), timeout=120)
        print(json.dumps(str(failure)), flush=True)


def failure_of(body, rules, fault):
    import stand_in

    forking.silence()
    try:
        stand_in.install(rules, fault)
        body()
    except (Exception, pytest.fail.Exception):
        return traceback.format_exc()
    return ""


def ones(*shape, device="gpu", dtype=torch.float32):
    return torch.ones(shape, device=device, dtype=dtype)


def parameter(*shape, **where):
    """Ones, with a gradient of ones."""
    param = ones(*shape, **where).requires_grad_()
    param.grad = torch.ones_like(param)
    return param


def refused(words, error=RuntimeError):
    return pytest.raises(error, match=words)


def kernels_of_a_step(optimizer):
    with Kernels() as seen:
        optimizer.step()
    return seen.ran


def stepped(sizes, **switch):
    """Parameters of these sizes after a step of SGD, which should take each element from 1 to 0."""
    params = [parameter(size, dtype=torch.float16) for size in sizes]
    SGD(params, lr=1, **switch).step()
    return params


def left_out(sizes, **switch):
    return [index for index, param in enumerate(stepped(sizes, **switch)) if param.any()]


def adam_with_state_in(dtype, param):
    optimizer = Adam([param], lr=0.5, betas=(0.5, 0.5), fused=True)
    moments = {key: torch.zeros_like(param, dtype=dtype) for key in ("exp_avg", "exp_avg_sq")}
    optimizer.state[param] = {"step": torch.zeros((), device="gpu"), **moments}
    return optimizer


def has_fused(name):
    (entry,) = (entry for entry in DATABASE if entry.name == name)
    return entry.impl("fused").exists_on("gpu", torch.__version__)


# The device


def test_this_process_has_no_stand_in():
    assert not hasattr(torch, "gpu")


@on_stand_in()
def test_bad_settings_and_other_releases_are_refused():
    import stand_in

    message = f"needs torch {stand_in.RELEASE}, not 2.12.1"
    with mock.patch("torch.__version__", "2.12.1"), refused(message):
        stand_in.install()
    with refused("no rules 'rocm': choose from cuda, mps, unknown", ValueError):
        stand_in.install("rocm")
    with refused("no fault 'typo'", ValueError):
        stand_in.faults.seed("typo")
    with refused("no multi-tensor kernel begins with 'sgd'", ValueError):
        stand_in.faults.seed("illegal-access:sgd")


@on_stand_in()
def test_its_module_answers_as_a_vendors():
    assert torch.gpu.is_available()
    assert torch.gpu.device_count() == 2
    assert torch.accelerator.current_accelerator().type == "gpu"
    assert "stand-in" in torch.gpu.get_device_name(0)
    with refused("invalid device ordinal"):
        ones(1, device="gpu:2")


@on_stand_in()
def test_numpy_cannot_see_it():
    with refused("can't convert gpu:0 device type tensor to numpy", TypeError):
        ones(2).numpy()
    assert ones(2).cpu().numpy().tolist() == [1, 1]


@on_stand_in()
def test_views_share_memory_and_copies_do_not():
    base = ones(2, 2)
    on_host, elsewhere = base.cpu(), base.to("gpu:1")
    base.t()[0].zero_()
    assert base.tolist() == [[0, 1], [0, 1]]
    assert on_host.all() and elsewhere.all()
    assert torch.add(base, 1, out=ones(0)).tolist() == [[1, 2], [1, 2]]


@on_stand_in()
def test_a_saved_tensor_keeps_its_device_and_strides():
    tensor = torch.arange(6.0, device="gpu:1").view(2, 3).t()
    torch.save(tensor, file := io.BytesIO())
    file.seek(0)
    for loaded in (torch.load(file), copy.deepcopy(tensor), pickle.loads(pickle.dumps(tensor))):
        assert (loaded.device, loaded.stride()) == (tensor.device, tensor.stride())
        assert torch.equal(loaded, tensor)


@on_stand_in()
def test_devices_do_not_mix():
    for mix in (
        lambda: ones(2) + ones(2, device="cpu"),
        lambda: ones(2) + ones(device="gpu:1"),
        lambda: ones(device="cpu").add_(ones()),
        lambda: torch.stack([ones(), ones(device="cpu")]),
        lambda: ones(2).addcdiv_(ones(2), ones(device="cpu")),
        lambda: ones(2).addcmul_(ones(device="cpu"), ones(2)),
        lambda: torch._foreach_add_([ones(2)], [ones(2, device="gpu:1")]),
    ):
        with refused("Expected all tensors to be on the same device"):
            mix()


@on_stand_in()
def test_a_cpu_scalar_is_taken_for_a_number():
    two = torch.tensor(2.0)
    assert (two * ones(1)).device.type == "gpu"
    assert ones(1).addcmul_(ones(1), two).item() == 3
    assert ones(1).lerp_(2 * ones(1), two).item() == 3
    assert torch._foreach_mul([ones(1)], two)[0].item() == 2


@on_stand_in()
def test_gradients_reach_both_devices():
    first, second = ones(1).requires_grad_(), ones(1, device="gpu:1").requires_grad_()
    (2 * first + (3 * second).to("gpu:0")).backward()
    assert (first.grad.item(), second.grad.item(), second.grad.device.index) == (2, 3, 1)


# Arithmetic


@on_stand_in()
def test_numbers_are_not_rounded_to_half_precision():
    large = 1024 * ones(1, dtype=torch.float16)
    tiny = 2.0**-30  # zero in float16
    assert torch.zeros_like(large).add_(large, alpha=tiny).item() == 2.0**-20
    assert torch._foreach_add([0 * large], [large], alpha=tiny)[0].item() == 2.0**-20
    assert (large * torch.tensor(tiny)).item() == 2.0**-20
    assert (large * torch.tensor(tiny, device="gpu")).item() == 0


@on_stand_in()
def test_division_by_a_number_multiplies_by_its_reciprocal():
    numbers = torch.arange(1.0, 100.0)
    assert torch.equal((numbers.to("gpu") / 7).cpu(), numbers * (1 / 7))
    assert not torch.equal(numbers / 7, numbers * (1 / 7))


@on_stand_in()
def test_addcmul_scales_the_product():
    huge = 1e20 * ones(1)
    assert ones(1).addcmul_(huge, huge, value=1e-10).isinf()


@on_stand_in()
def test_matrix_products_take_tf32_when_allowed():
    factor = (1 + 2**-10 + 2**-12) * ones(1, 1)
    assert (factor @ ones(1, 1)).item() == 1 + 2**-10 + 2**-12
    torch.set_float32_matmul_precision("high")
    assert (factor @ ones(1, 1)).item() == 1 + 2**-10
    assert torch.addmm(factor, factor, 0 * factor).item() == 1 + 2**-10 + 2**-12


@on_stand_in()
def test_a_sparse_update_of_a_view_lands_in_the_view():
    buffer = torch.zeros(4, device="gpu")
    buffer[1:2].add_(ones(1).to_sparse())
    assert buffer.tolist() == [0, 1, 0, 0]


# Optimizers


@on_stand_in()
def test_it_passes_for_cuda():
    assert DEVICE_TYPES["gpu"] is DEVICE_TYPES["cuda"]
    assert has_fused("Adagrad")
    assert kernels_of_a_step(Adam([parameter(2)], capturable=True)) == "foreach"


@on_stand_in()
def test_fused_kernels_agree_with_the_cpus_loop():
    for cls, options in (
        (Adam, {"amsgrad": True}),
        (AdamW, {}),
        (SGD, {"momentum": 0.9, "dampening": 0.2}),
        (SGD, {"momentum": 0.9, "nesterov": True}),
        (Adagrad, {"lr_decay": 0.1}),
    ):
        params = [parameter(5, device=device, dtype=torch.float64) for device in ("gpu", "cpu")]
        for param in params:
            optimizer = cls(
                [param], lr=0.1, weight_decay=0.3, maximize=True, fused=param.is_gpu, **options
            )
            for scale in (3, -1, 0.1):
                param.grad.copy_(scale * torch.arange(5))
                optimizer.step()
        torch.testing.assert_close(params[0].cpu(), params[1], rtol=1e-13, atol=0)


@on_stand_in()
def test_fused_adam_rounds_its_options_to_float32():
    optimizer = Adam([param := parameter(1)], betas=(0.9, 0.999), fused=True)
    optimizer.step()
    assert optimizer.state[param]["exp_avg_sq"].item() == 1 - torch.tensor(0.999).item()


@on_stand_in()
def test_fused_kernels_refuse_other_strides_and_gaps():
    transposed, sliced = parameter(2, 3), ones(4)[::2].requires_grad_()
    transposed.grad, sliced.grad = ones(3, 2).t(), ones(4)[::2]
    for param in (transposed, sliced):
        for build, words in (
            (Adam, "^params, grads, exp_avgs, and exp_avg_sqs must have same dtype, device, and"),
            (partial(AdamW, amsgrad=True), "exp_avg_sqs, and max_exp_avg_sqs must have same"),
            (Adagrad, "^params, grads, and state_sums must have same"),
            (SGD, r"check_fast_path_restrictions\({params, grads}\) to be true"),
        ):
            with refused(words):
                build([param], fused=True).step()
            assert (param == 1).all()


@on_stand_in()
def test_only_fused_adam_takes_bfloat16_state_and_only_for_float32():
    optimizer = adam_with_state_in(torch.bfloat16, param := parameter(1))
    optimizer.step()
    assert (param.item(), optimizer.state[param]["exp_avg"].item()) == (0.5, 0.5)
    with refused("Mixed-precision fused Adam requires bfloat16 optimizer states, got Double"):
        adam_with_state_in(torch.float64, param).step()
    with refused("Mixed-precision fused Adam requires float32 params, got Half"):
        adam_with_state_in(torch.bfloat16, parameter(1, dtype=torch.float16)).step()
    optimizer = Adagrad([param], fused=True)
    optimizer.state[param]["sum"] = ones(1, dtype=torch.bfloat16)
    with refused("must have same dtype"):
        optimizer.step()


@on_stand_in()
def test_a_fused_lr_is_on_the_cpu_or_is_float32_beside_the_parameters():
    param = parameter(1)
    for lr in (torch.tensor(0.25, dtype=torch.float64), 0.25 * ones()):
        SGD([param], lr=lr, fused=True).step()
    assert param.item() == 0.5
    with refused("lr must be on the same GPU device as the params"):
        SGD([param], lr=ones(device="gpu:1"), fused=True).step()
    with refused("expected scalar type Float but found Double"):
        SGD([param], lr=ones(dtype=torch.float64), fused=True).step()


@on_stand_in()
def test_a_grad_scaler_unscales_and_skips_an_overflow():
    for fused in (False, True):
        param, scaler = parameter(1), torch.amp.GradScaler("gpu", init_scale=4)
        optimizer = SGD([param], lr=0.5, fused=fused)
        for slope in (torch.inf, 1):
            optimizer.zero_grad()
            scaler.scale(slope * param).backward()
            scaler.step(optimizer)
            scaler.update()
        assert (param.item(), param.grad.item(), scaler.get_scale()) == (0.5, 1, 2)


# Graphs


@on_stand_in()
def test_a_graph_runs_at_replay_and_keeps_only_the_hosts_numbers():
    total, on_device, on_host = 0 * ones(1), ones(), ones(device="cpu")
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        torch._foreach_add_([total], [ones(1) * on_device * on_host])
    assert total.item() == 0
    on_device.fill_(2), on_host.fill_(10)
    graph.replay(), graph.replay()
    assert total.item() == 4


@on_stand_in()
def test_a_host_read_fails_a_capture_and_damages_the_process():
    tensor = ones(1)
    with refused("previous error during capture"), torch.cuda.graph(torch.cuda.CUDAGraph()):
        for read in (tensor.item, tensor.cpu, tensor.nonzero, torch.gpu.synchronize):
            with refused("not permitted when stream is capturing"):
                read()
    with refused("captures_underway"), torch.cuda.graph(torch.cuda.CUDAGraph()):
        pass
    with refused("outside graph capture"):
        torch.randn(1, device="gpu")
    assert (tensor + 1).item() == 2


# Launches, and faults

#: Fused SGD takes 64 tensors a launch. These need 321 blocks, so the last is split.
SPLIT = [1] * 63 + [257 * CHUNK + 1]


@on_stand_in()
def test_sound_launches_cover_every_element_once():
    for sizes in ([1, 0], [0] * 64 + [1], [1] * 200, SPLIT):
        assert left_out(sizes, fused=True) == left_out(sizes, foreach=True) == []


@on_stand_in()
def test_a_launch_ends_with_its_tensors_or_its_blocks():
    from stand_in.launches import plan

    assert [len(pieces) for pieces in plan([1, 0] * 61, 30)] == [30, 30, 1]
    assert plan([1, 320 * CHUNK, 1], 30) == [
        [(0, 0, 1), (1, 0, 319 * CHUNK)],
        [(1, 319 * CHUNK, 320 * CHUNK), (2, 0, 1)],
    ]


@on_stand_in(fault="lost-last-launch")
def test_an_empty_last_tensor_loses_the_last_launch():
    assert left_out([1, 0], fused=True) == left_out([1, 0], foreach=True) == [0]
    assert left_out([1] * 65 + [0], fused=True) == [64]
    assert left_out([0, 1], fused=True) == []


@on_stand_in(fault="empty-at-boundary")
def test_an_empty_tensor_in_the_last_slot_loses_those_after_it():
    assert left_out([1] * 63 + [0, 1], fused=True) == [64]
    assert left_out([0] * 110 + [1], foreach=True) == [110]
    assert left_out([1] * 62 + [0, 1, 1], fused=True) == []


@on_stand_in(fault="split-restarts")
def test_a_split_tensor_restarts():
    split = stepped(SPLIT, fused=True)[-1]
    assert (split[0].item(), split[1].item(), split[-1].item()) == (-1, 0, 1)
    assert left_out([*SPLIT[:-1], SPLIT[-1] - 1], fused=True) == []


@on_stand_in(fault="illegal-access:_fused_sgd")
def test_an_illegal_access_in_one_kernel_fails_all_that_follows():
    Adam([param := parameter(1)], fused=True).step()
    SGD([param], fused=True).step()
    for operation in (param.item, param.neg, partial(ones, 1), torch.gpu.synchronize):
        with refused("an illegal memory access was encountered", torch.AcceleratorError):
            operation()
    assert ones(1, device="cpu").item() == 1


@on_stand_in(fault="host-lr-misread")
def test_only_an_lr_on_the_cpu_is_misread():
    for lr, expected in ((torch.tensor(0.25), 0), (0.25 * ones(), 0.75), (0.25, 0.75)):
        SGD([param := parameter(1)], lr=lr, fused=True).step()
        assert param.item() == expected


@on_stand_in(fault="bfloat16-state-lost")
def test_only_state_narrower_than_its_parameter_is_lost():
    for dtype, expected in ((torch.float32, 0), (torch.bfloat16, 0.5)):
        optimizer = adam_with_state_in(torch.bfloat16, param := parameter(1, dtype=dtype))
        optimizer.step()
        assert optimizer.state[param]["exp_avg"].item() == expected


@on_stand_in(fault="first-device-only")
def test_only_the_first_gpu_of_a_group_is_stepped():
    params = [parameter(1, device=device) for device in ("cpu", "gpu:1", "gpu:0")]
    SGD(params, lr=1, foreach=True).step()
    assert [param.item() for param in params] == [0, 0, 1]


# The other rules


def assert_no_doubles():
    for make in (
        partial(ones, 1, dtype=torch.float64),
        partial(ones, 1, dtype=torch.complex128),
        partial(ones(1, device="cpu", dtype=torch.float64).to, "gpu"),
        ones(1).double,
    ):
        with refused("doesn't support float64", TypeError):
            make()


@on_stand_in("mps")
def test_under_the_rules_of_mps():
    assert_no_doubles()
    assert DEVICE_TYPES["gpu"] is DEVICE_TYPES["mps"]
    assert (has_fused("Adam"), has_fused("Adagrad")) == (True, False)
    assert kernels_of_a_step(Adam([parameter(2)])) == "forloop"
    assert left_out([2], fused=True) == left_out([2], foreach=True) == []
    with refused("must be on supported devices", AssertionError):
        Adam([parameter(2)], capturable=True).step()


@on_stand_in("unknown")
def test_under_rules_that_optimcheck_does_not_know():
    assert_no_doubles()
    assert "gpu" not in DEVICE_TYPES
    assert not has_fused("Adam")
    assert torch.gpu.device_count() == 1
    assert kernels_of_a_step(Adam([parameter(2)], capturable=True)) == "foreach"
    with refused("aten::_fused_adam_", NotImplementedError):
        Adam([parameter(2)], fused=True).step()


# The command line


@pytest.mark.slow
def test_the_device_and_its_fault_reach_xdists_workers(on_gpu):
    cells = ("SGD", "--check=reference", "--dtype=float64", "--impl=forloop", "--impl=fused")
    status, output, report = on_gpu(*cells, "-n2", fault="illegal-access:_fused_sgd")
    assert status == 1
    assert "an illegal memory access" in output
    assert {r.verdict for r in report.results if r.impl == "fused"} == {"failed"}


if __name__ == "__main__":
    serve()
