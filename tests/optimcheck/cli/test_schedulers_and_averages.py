"""A library's scheduler and average, through each command that a reviewer uses."""

import subprocess
import sys

import pytest

LIBRARY = """
import copy
import math

import torch


def get_linear_schedule(optimizer, warmup_steps, total_steps):
    def factor(step):
        if step < warmup_steps:
            return step / warmup_steps
        return max(0, total_steps - step) / max(1, total_steps - warmup_steps) ** POWER

    return torch.optim.lr_scheduler.LambdaLR(optimizer, factor)


def get_odd_schedule(optimizer):
    return torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 / (1 + step) ** POWER)


def save_lr_plot(optimizer):
    open("plot.txt", "w").close()


class ModelEma:
    def __init__(self, model, decay=0.99):
        self.module, self.decay = copy.deepcopy(model), decay

    @torch.no_grad()
    def update(self, model):
        for average, now in zip(self.module.parameters(), model.parameters()):
            average.lerp_(now, 1 - self.decay**POWER)
        for average, now in zip(self.module.buffers(), model.buffers()):
            average.copy_(now)
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory, gate):
    """The folder, which holds the faulty library; and the runs of the sound and the faulty one."""
    folder, done = tmp_path_factory.mktemp("library"), []
    for name, power in (("base", "1"), ("head", "1.25")):
        (folder / "ours.py").write_text(f"POWER = {power}\n{LIBRARY}")
        done.append(gate(folder, "ours.py", "--html=report.html", json=f"{name}.json"))
    return folder, *done


def optimcheck(folder, *arguments):
    command = [sys.executable, "-m", "optimcheck", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_the_sound_one_is_green_and_no_other_function_is_called(runs):
    folder, (status, output, _), _ = runs
    assert status == 0, output
    assert not (folder / "plot.txt").exists()


def test_each_fault_is_one_cause(runs):
    *_, (status, _, report) = runs
    assert status == 1
    assert [cause.headline.split(": ")[-1] for cause in report.causes()] == [
        "the lr differs from a linear schedule with a warm-up",
        "an update keeps another share of the average than its decay",
    ]


def test_the_page_plots_the_schedule_against_the_right_one(runs):
    assert (runs[0] / "report.html").read_text().count('<polyline class="right"') == 1


def test_compare_sees_a_change_that_no_reference_does(runs):
    done = optimcheck(runs[0], "compare", "base.json", "head.json")
    assert done.returncode == 1
    assert "get_odd_schedule" in done.stdout
    assert "% of the lr" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("index", [0, 1])
def test_the_script_fails_alone_and_passes_once_mended(runs, tmp_path, index):
    folder, _, (*_, report) = runs
    case = report.causes()[index].example().finding.case
    assert optimcheck(folder, "replay", case, "--script", tmp_path / "it.py").returncode == 1
    script = (tmp_path / "it.py").read_text()
    assert "optimcheck" not in script

    def run(prefix=""):
        command = [sys.executable, "-c", prefix + script]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)

    assert "AssertionError" in run().stderr
    assert run("import ours; ours.POWER = 1\n").returncode == 0


@pytest.mark.slow
def test_a_baseline_waives_them(runs, gate):
    gate(runs[0], "ours.py", "--baseline=known.toml", "--update-baseline")
    status, output, _ = gate(runs[0], "ours.py", "--baseline=known.toml")
    assert status == 0, output
