"""Schedulers with no entry: functions, classes of their own, and the schedules that they name."""

import math

import pytest
from torch.optim.lr_scheduler import LambdaLR

from optimcheck import check_optimizer
from optimcheck.engine.targets import targets_of


def cosine(step, warmup, total):
    if step < warmup:
        return step / warmup
    return (1 + math.cos(math.pi * min(1, (step - warmup) / max(1, total - warmup)))) / 2


def making(curve, name="get_cosine_schedule_with_warmup"):
    def function(optimizer, num_warmup_steps, num_training_steps, last_epoch=-1):
        return LambdaLR(
            optimizer, lambda step: curve(step, num_warmup_steps, num_training_steps), last_epoch
        )

    function.__name__ = function.__qualname__ = name
    return function


class CosineScheduler:
    """It is told the epoch, and is no heir of torch's."""

    def __init__(self, optimizer, t_initial, warmup_t=0):
        self.groups, self.lengths = optimizer.param_groups, (warmup_t, t_initial)
        self.bases = [group.setdefault("initial_lr", group["lr"]) for group in self.groups]
        self.step(0)

    def step(self, epoch):
        for group, base in zip(self.groups, self.bases, strict=False):
            group["lr"] = base * cosine(epoch, *self.lengths)


def formula(subject):
    (target,) = targets_of([subject])
    return target.entry.claim.words


def verdicts(subject):
    return {result.verdict for result in check_optimizer(subject, devices=["cpu"])} - {"skipped"}


@pytest.mark.parametrize("subject", [making(cosine), CosineScheduler])
def test_a_sound_one_is_green_and_judged(subject):
    assert verdicts(subject) == {"passed"}
    assert formula(subject) == "judged: it is a cosine schedule with a warm-up"


def test_options_that_the_reference_lacks_are_turned_off():
    def get_cosine_schedule(optimizer, total_steps, warmup_steps=500, warmup_type="root", low=0.01):
        def factor(t):
            if t < warmup_steps and warmup_type == "root":
                return math.sqrt(t / warmup_steps)
            return low + (1 - low) * cosine(t, warmup_steps, total_steps)

        return LambdaLR(optimizer, factor)

    assert formula(get_cosine_schedule).endswith("with low=0.0, warmup_type='linear'")
    assert verdicts(get_cosine_schedule) == {"passed"}


def test_counting_from_one_is_a_variant():
    assert verdicts(making(lambda step, *lengths: cosine(step + 1, *lengths))) == {"passed"}


@pytest.mark.parametrize(
    "curve",
    [
        lambda t, warmup, total: cosine(t, warmup, total) ** 2,
        lambda t, warmup, total: cosine(t, warmup, total + 1),
        lambda t, warmup, total: cosine(max(0, t - 1), warmup, total),
        lambda t, warmup, total: 1.0 if t < warmup else cosine(t, warmup, total),
    ],
)
def test_a_namesake_that_departs_is_red_with_the_line_that_accepts_it(faults_of, curve):
    fault, *_ = faults_of("reference", making(curve))
    assert fault.symptom == "the lr differs from a cosine schedule with a warm-up"
    assert '= { is = "none" }' in fault.message


def test_one_that_claims_nothing_is_held_to_what_it_fits_and_else_to_the_laws():
    assert "it is a cosine schedule" in formula(making(cosine, "get_our_schedule"))
    odd = making(lambda t, warmup, total: 1 / (1 + t + warmup), "get_our_schedule")
    assert formula(odd).startswith("not judged: it claims no known schedule, and fits none; to")
    assert verdicts(odd) == {"passed"}


@pytest.mark.parametrize(
    ("declared", "status", "words"),
    [("cosine", 1, "differs from a cosine"), ("step", 2, "schedule for the options of get_ours")],
)
def test_a_project_may_name_the_schedule(cli, tmp_path, declared, status, words):
    (tmp_path / "ours.py").write_text(
        "from torch.optim.lr_scheduler import LambdaLR\n"
        "def get_ours_schedule(optimizer, total_steps):\n"
        "    return LambdaLR(optimizer, lambda step: 1 / (1 + step / total_steps))\n"
    )
    row = f'"ours:get_ours_schedule" = {{ is = "{declared}" }}'
    (tmp_path / "pyproject.toml").write_text(f"[tool.optimcheck.algorithms]\n{row}\n")
    got, output = cli("ours:get_ours_schedule", "--check=reference", "--device=cpu")
    assert (got, words in output) == (status, True), output


def test_a_warm_up_of_no_steps_must_not_divide_by_zero(faults_of):
    subject = making(lambda t, warmup, total: min(t / warmup, cosine(t, warmup, total)))
    (fault,) = faults_of("extremes", subject)
    assert (fault.facts["edge"], fault.kind) == ("num_warmup_steps=0", "crash")


def test_a_refusal_must_come_at_the_start_of_a_run(faults_of):
    def curve(t, warmup, total):
        if t == warmup == total:
            raise ValueError("no steps are left for the cosine")
        return cosine(t, warmup, total)

    (fault,) = faults_of("extremes", making(curve))
    assert fault.facts["edge"] == "num_warmup_steps=14"


def test_a_scheduler_that_follows_a_warm_up_is_supplied(faults_of):
    class WarmUp:
        def __init__(self, optimizer, after_scheduler=None):
            self.after = after_scheduler

        def step(self):
            if self.after:
                self.after.step()

        def state_dict(self):
            return dict(vars(self))  # with the old optimizer inside it

        def load_state_dict(self, state):
            vars(self).update(state)

    assert all("after_scheduler" in fault.kwargs for fault in faults_of("resume", WarmUp) or [None])


def test_an_optional_metric_may_be_left_out(faults_of):
    class Plateau:
        def __init__(self, optimizer, patience=3):
            self.best = math.inf

        def step(self, epoch, metric=None):
            self.best = min(self.best, metric)

    (fault,) = faults_of("extremes", Plateau)
    assert fault.label == "no-metric"


def test_options_that_are_passed_on_to_a_base_are_found():
    class Louder(CosineScheduler):
        def __init__(self, optimizer, loud=False, **options):
            super().__init__(optimizer, **options)

    assert "it is a cosine schedule with a warm-up" in formula(Louder)


def test_one_that_needs_what_cannot_be_guessed_says_so():
    def get_schedule(optimizer, rules):
        raise AssertionError("never called")

    (target,) = targets_of([get_schedule])
    assert target.notes == ["not checked at all: it needs rules; pass --kwargs, or write an entry"]
