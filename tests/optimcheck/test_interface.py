"""What users' programs rest on. List what you add here; nothing that is listed may go."""

import inspect
from dataclasses import fields

import pytest

import optimcheck
from optimcheck.cli import COMMANDS

NAMES = """
COMPLEX COUPLED DATABASE DECOUPLED FLOATING FOREACH FORLOOP HALF Decay Decorate Dispatch ErrorInput
Impl OptimizerInfo Replies Since Skip check_optimizer ema fused optims parametrize_with_checks
references Quantised blockwise extended Formula modifiers AVERAGES SCHEDULERS AverageInfo
SchedulerInfo Source Budget check_setup Functional
"""
FIELDS = """
target name since factory kwargs group_keys aliases protocol needs_closure needs_graph wraps
train_mode reference defaults decay coupling random axes edges effective rugged replies steps impls
dispatch dtypes ndim gradients sparse_options modes tensor_options differentiable_options
single_group constructor_only conventions error_inputs step_count state_names scratch_state
departure newer_keys float32_scalars works_in_half tolerance skips decorators takes
options_on_groups shapes quantised keeps_small_updates process_group dtensors budgets
functional features rejects_nan
"""
SELECTION = "--check --impl --dtype --device --kwargs --profile --seed"
OUTPUTS = "--json --junit --markdown --html"
FLAGS = {
    "run": f"{SELECTION} {OUTPUTS} -n -x --shard --timeout --strict --no-known-defects --baseline "
    "--update-baseline --changed -v",
    "list": f"{SELECTION} --json",
    "audit": f"{SELECTION} -n --sample --strict --json",
    "replay": "--script --timeout",
    "compare": "--markdown --accept",
    "report": f"{OUTPUTS} --baseline",
    "setup": "",
    "explain": "",
    "init": "-o --kwargs",
    "identify": "--kwargs",
    "explore": "--minutes --seed --json",
    "hardware": "--device --profile -n -o",
}


def test_the_package_shows_its_public_names_and_no_others():
    assert dir(optimcheck) == sorted(NAMES.split())
    assert all(getattr(optimcheck, name) is not None for name in NAMES.split())


def test_an_entry_keeps_its_fields():
    assert set(FIELDS.split()) <= {field.name for field in fields(optimcheck.OptimizerInfo)}


def test_check_optimizer_keeps_its_arguments():
    names = "optimizer checks impls dtypes devices profile seed known_defects"
    assert set(names.split()) <= inspect.signature(optimcheck.check_optimizer).parameters.keys()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_keeps_its_flags(cli, command):
    _, text = cli(command, "--help")
    assert set(FLAGS[command].split()) <= set(text.replace(",", " ").split())
