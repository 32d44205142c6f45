"""Names and messages that look private, but that users' baselines, reports and settings contain.

`stored/names-d1bd6ba.json` has those of that release. None may disappear without a migration.
"""

import ast
import inspect
import json
import re
from collections import defaultdict
from dataclasses import fields
from pathlib import Path

import pytest

import optimcheck
from optim_db.algorithms import catalogue
from optim_db.algorithms.edits import Program
from optimcheck.checks.space.points import DIMENSIONS
from optimcheck.results import records
from optimcheck.results.report import Report
from optimcheck.subjects.data import layouts
from optimcheck.tools.audit.mutations import MUTATIONS
from reference_impls import modifiers

SNAPSHOT = Path(__file__).parent / "stored/names-d1bd6ba.json"


def iter_assertion_messages(function):
    """Yield the message of each assertion in `function`, with `{}` for each computed part."""
    for node in ast.walk(function):
        match node:
            case ast.Assert(msg=ast.expr() as message):
                yield format_template(message)
            case ast.Raise(exc=ast.Call(func=ast.Name(id="AssertionError"), args=[message])):
                yield format_template(message)


def format_template(node):
    match node:
        case ast.Constant(value=str() as text):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(map(format_template, parts))
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return format_template(left) + format_template(right)
    return "{}"


def collect_symptoms():
    """Return the symptoms of the checks' assertions by code. Baselines match on their text."""
    symptoms = defaultdict(set)
    for path in (Path(optimcheck.__file__).parent / "checks").rglob("*.py"):
        for function in ast.parse(path.read_text(encoding="utf-8")).body:
            for message in iter_assertion_messages(function):
                code, text = re.fullmatch(r"(?s)(?:\[(\S+)\] )?(.*)", message).groups()
                symptoms[code or function.name].add(text.partition(": ")[0])
    del symptoms["inconclusive"]  # the reason of a case, and no finding
    return symptoms


def collect_reference_identifiers():
    """Return the identifiers of each update rule. An `except` line quotes its expressions."""
    rules = [algorithm.rule for algorithm in catalogue()]
    rules += [
        function
        for _, function in inspect.getmembers(modifiers, inspect.isfunction)
        if function.__code__.co_varnames[:2] == ("rule", "param")
    ]
    identifiers = defaultdict(set)
    for rule in rules:
        for name, source in Program.of([rule]).sources.items():
            nodes = ast.walk(source.tree)
            identifiers[name] |= {node.id for node in nodes if isinstance(node, ast.Name)}
    return identifiers


def collect_json_keys():
    """Return the fields of each record, which the JSON report has as keys."""
    names = ("CaseRecord", "Cost", "Finding", "Result", "SkippedCase")
    classes = {"Report": Report} | {name: getattr(records, name) for name in names}
    return {name: {field.name for field in fields(cls)} for name, cls in classes.items()}


def collect_function_names():
    """Return the names that reports store, or that seed the generated inputs."""
    return {
        "dimensions": {dimension.name for dimension in DIMENSIONS},
        "layouts": {name for name, _ in inspect.getmembers(layouts, inspect.isfunction)},
        "mutations": {mutation.__name__ for mutation in MUTATIONS},
    }


def collect_case_names(report):
    """Return, by check, the labels, laws, fact keys and tags in the cases of `report`."""
    names = defaultdict(set)
    for result in report.results:
        for case in result.cases:
            names[f"{result.check}: labels"].add(re.sub(r"\d+", "#", case.label))
            names[f"{result.check}: laws"].add(case.law)
            names["facts"].update(case.facts)
            names["facts"].update(f"{k} = {v}" for k, v in case.facts.items() if type(v) is str)
    return names


COLLECTORS = {
    "symptoms": collect_symptoms,
    "reference identifiers": collect_reference_identifiers,
    "JSON keys": collect_json_keys,
    "function names": collect_function_names,
}


def find_missing_names(section, actual):
    expected = json.loads(SNAPSHOT.read_text(encoding="utf-8"))[section]
    missing = {key: set(names) - set(actual.get(key, ())) for key, names in expected.items()}
    return {key: names for key, names in missing.items() if names}


@pytest.mark.parametrize("section", COLLECTORS)
def test_no_released_name_is_missing(section):
    assert find_missing_names(section, COLLECTORS[section]()) == {}


def test_a_renamed_variable_of_a_reference_is_reported():
    identifiers = collect_reference_identifiers()
    identifiers["adam"].remove("v_hat")
    assert find_missing_names("reference identifiers", identifiers) == {"adam": {"v_hat"}}


@pytest.mark.slow
@pytest.mark.default_torch
def test_no_released_label_law_or_fact_is_missing_from_the_gate(gate, tmp_path):
    _, _, report = gate(tmp_path)
    assert find_missing_names("cases", collect_case_names(report)) == {}
