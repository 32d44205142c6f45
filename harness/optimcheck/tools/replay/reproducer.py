"""A failing case as a script that needs only torch and the optimizer's own package."""

import ast
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from optim_db import blockwise, codes

from ...core.wording import shortened
from ...judging.laws import Case
from ...judging.outcome import Fault
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...scenarios.trace import PARAM
from ...subjects.data.dtensors import whole
from ...subjects.host import torch_state, triton
from ...subjects.host.ranks import on_ranks
from ...subjects.repairing import repaired_source
from ...subjects.runner import operations_in, run
from ...subjects.scripts import literals
from ...subjects.scripts.quoting import Names, indented
from ...subjects.subject import subject_of
from ...subjects.training import Script
from .compacting import MOST_LINES, MOST_LINES_ON_RANKS, fitted
from .pruning import pruned


def script_for(case: Case, fault: Fault | None, title: str) -> str:
    """Write the script. `fault` is `None` if the case kills its process, and must not be run."""
    scenario, law, names = case.scenario, case.law, Names()
    body = [*_switches(scenario, fault), *repaired_source(scenario, names)]
    if any(each.interpreted for each in (scenario, *law.twins(scenario))):
        names.first.append(f"os.environ[{triton.SWITCH!r}] = '1'")
    if own := law.source(scenario, names):
        body += own
        if fault:
            with torch_state.classes_restored(scenario):
                body = _up_to_failure(body, names)
    elif fault is None or fault.kind == "crash":
        body += _crashing(case, fault, names)
    else:
        body += _comparing(case, fault, names)
    comment = f"# {ascii(shortened(title, 98))[1:-1]}"
    most = MOST_LINES_ON_RANKS if scenario.mesh else MOST_LINES
    return "\n".join(fitted(pruned([comment, *names.preamble(body), *body]), most)) + "\n"


def _switches(scenario: Scenario, fault: Fault | None) -> Iterator[str]:
    yield from torch_state.switches_source(scenario)
    if fault and fault.code == codes.NOT_FINITE and _leaves_memory_unset(scenario):
        yield "# So that uninitialised memory, if it is read, is NaN on every run."
        yield "torch.use_deterministic_algorithms(True, warn_only=True)"


def _leaves_memory_unset(scenario: Scenario) -> bool:
    return any("empty" in name for name in operations_in(transforms.unsharded(scenario)).names)


def _crashing(case: Case, fault: Fault | None, names: Names) -> list[str]:
    runs = [case.scenario, *case.law.twins(case.scenario)]
    if fault:
        runs = [next(scenario for scenario in runs if run(scenario).crash)]
    return [
        line
        for each in runs
        for line in (_on_ranks(each, names) if each.mesh else Script(each, names).play())
    ]


def _on_ranks(scenario: Scenario, names: Names, result: str | None = None) -> list[str]:
    """Statements that start its ranks, and leave each rank's value of `result` in `results`."""
    lines, calls, stages = [], [], scenario.stages
    for name, stage in zip(("train", "resume"), stages, strict=False):
        last = [f"return {result}"] if result and stage is stages[-1] else []
        lines += [f"def {name}():", *indented([*Script(stage, names).play(), *last]), ""]
        calls.append(f"({math.prod(stage.mesh)}, {name})")
    backend = "gloo" if scenario.params[0].device == "cpu" else "nccl"
    return [*lines, f"results = {names.quoted(on_ranks)}({backend!r}, {', '.join(calls)})"]


def _comparing(case: Case, fault: Fault, names: Names) -> list[str]:
    scenario, name = transforms.first_steps(case.scenario, fault.step), fault.param
    training = Script(scenario, names).play()
    if fault.code == codes.CHANGED_BEFORE_REFUSING:
        training = ["with contextlib.suppress(RuntimeError):", *indented(training)]
    if not fault.element:
        name = name or scenario.params[0].name
        if scenario.mesh:
            holds = f"(lambda param, state: {fault.claim})({name}, optimizer.state[{name}])"
            return [*_on_ranks(scenario, names, holds), f"assert all(results), {fault.symptom!r}"]
        claim = f"assert {fault.claim}, {fault.symptom!r}"
        return [*training, f"param, state = {name}, optimizer.state[{name}]", claim]

    assert name is not None
    key, index, last = (fault.element[part] for part in ("tensor", "index", "history"))
    got = _element(scenario, names, name, key, index)
    if scenario.mesh:
        training, got = _on_ranks(scenario, names, got), "results[0]"
    if fault.code == codes.REPLICAS_DIFFER:
        return [*training, "assert len(set(results)) == 1, results"]
    if not math.isfinite(float(last[-1]["got"])):
        return [*training, f"got = {got}", "assert math.isfinite(got), got"]
    close = f"assert abs(got - expected) <= {float(last[-1]['allowed']):.3g}, (got, expected)"
    if not (twins := case.law.twins(case.scenario)):
        return [*training, f"got, expected = {got}, {last[-1]['expected']!r}", close]

    twin = next(
        transforms.first_steps(twin, fault.step)
        for twin in twins
        if any(name in (p.name, *(part.name for part in p.parts)) for p in twin.params)
    )
    others = [*Script(twin, names).play(), f"return {_element(twin, names, name, key, index)}"]
    if not scenario.mesh:
        training, got = ["def tested():", *indented([*training, f"return {got}"])], "tested()"
    return [
        *training,
        "",
        f"def twin():  # {case.law.name}",
        *indented(others),
        "",
        f"got, expected = {got}, twin()",
        close,
    ]


def _element(scenario: Scenario, names: Names, name: str, key: str, index: list[int]) -> str:
    """An expression for one number. Running the statements shows what kind of thing holds it."""
    if parts := scenario.params[0].parts:
        position = [part.name for part in parts].index(name)
        if index:
            flat = np.ravel_multi_index(index, parts[position].value.shape)
            offset = sum(part.value.size for part in parts[:position])
            index = list(map(int, np.unravel_index(offset + flat, scenario.params[0].value.shape)))
        name = scenario.params[0].name
    source = name if key == PARAM else f"optimizer.state[{name}][{key!r}]"
    namespace: dict[str, Any] = {}
    training = Script(transforms.unsharded(scenario) if scenario.mesh else scenario, names).play()
    with torch_state.set_for(scenario):
        exec("\n".join([*names.preamble(training), *training]), namespace)
    value = eval(source, namespace)
    while isinstance(value, list):
        source, value, index = f"{source}[{index[0]}]", value[index[0]], index[1:]
    if not isinstance(value, torch.Tensor):
        return source
    state = f"optimizer.state[{name}]"
    if scenario.mesh:
        source = f"{names.quoted(whole)}({source})"
    if decode := subject_of(scenario.entry).decoders(eval(state, namespace)).get(key):
        source = _call(decode, [source, state], names)
    elif type(value).dequantize is not torch.Tensor.dequantize:
        source += ".dequantize()"
    if value.is_sparse:
        source += ".to_dense()"
    part = ""
    if value.is_complex():
        *index, imaginary = index
        part = ".imag" if imaginary else ".real"
    return f"{source}{index or ''}.item(){part}"


def _call(function: Any, arguments: list[str], names: Names) -> str:
    """A call of a function of ours or of the user's, or of a `partial` of one."""
    given = literals.keywords(getattr(function, "keywords", {}))
    function = getattr(function, "func", function)
    name = names.quoted(function) if function is blockwise else names.of(function)
    return f"{name}({', '.join([*arguments, *given])})"


def _up_to_failure(body: list[str], names: Names) -> list[str]:
    namespace: dict[str, Any] = {}
    exec("\n".join(names.preamble(body)), namespace)
    for statement in ast.parse("\n".join(body)).body:
        try:
            exec(compile(ast.Module([statement], []), "<script>", "exec"), namespace)
        except (Exception, SystemExit):
            return body[: statement.end_lineno]
    return body
