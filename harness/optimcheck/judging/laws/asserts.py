"""Laws written as assertions in plain torch, for what a trace does not show."""

import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from reference_impls.signatures import get_signature

from ...results.verdicts import INAPPLICABLE, UNRESOLVED, Gap
from ...scenarios.scenario import Scenario
from ...subjects.code.monitoring import iter_code_objects
from ...subjects.crashes import crash_of, described
from ...subjects.host import torch_state
from ...subjects.scripts import literals
from ...subjects.scripts.quoting import Names, indented
from ...subjects.training import Script, Training
from ..outcome import Fault, Outcome
from .law import Law

#: "[code] symptom: details", of which only the symptom is required. pytest may append operands.
_MESSAGE = re.compile(r"(?:\[(\S+)\] )?(.*?)(?:\nassert .*)?", re.DOTALL)
_signature = cache(get_signature)
#: Every comparison with NaN is false, so an assertion may hold of it by accident.
NOT_FINITE = Gap(UNRESOLVED, "a parameter became NaN, of which no assertion says anything")


def failed_assertion(error: BaseException, function: Callable[..., Any]) -> Fault | None:
    """The fault, if the exception is one of the function's own assertions."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    own = isinstance(error, AssertionError) and frame.f_code in iter_code_objects(function.__code__)
    if not (own and (parts := _MESSAGE.fullmatch(str(error)))):
        return None
    code, message = parts.groups()
    symptom = message.partition(": ")[0]
    return Fault(kind="wrong", code=code or function.__name__, symptom=symptom, message=message)


def _reporting_errors(fixture: Callable[..., Any], errors: list[Exception]) -> Callable[..., Any]:
    """Return `fixture`, wrapped so that each exception that it raises is also added to `errors`."""

    def call_fixture(*args: Any, **kwargs: Any) -> Any:
        try:
            return fixture(*args, **kwargs)
        except Exception as error:
            errors.append(error)
            raise

    return call_fixture


def _is_ruined(optimizer: Any) -> bool:
    groups = getattr(optimizer, "param_groups", ())
    params = (p.detach() for group in groups for p in group["params"])
    return any(p.isnan().any() for p in params if not p.is_sparse)


@dataclass(frozen=True)
class Asserts(Law):
    """A short function passes its assertions. Scripts quote its body.

    Its arguments are supplied by name, like pytest fixtures: `params`, `build`, `closure_for`,
    `step`, and those given here. An assertion with the code `[inconclusive]` states what the law
    rests on: if it fails, the case shows nothing.
    """

    function: Callable[..., Any]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    #: It holds whatever the options are, so that a reproducer may drop them.
    any_options: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def rests_on_options(self) -> bool:
        return not self.any_options

    def judge(self, scenario: Scenario) -> Outcome:
        with torch_state.set_for(scenario):
            training = Training(scenario)
            stepped: list[Any] = []
            errors: list[Exception] = []

            def step(optimizer: Any, closure: Any) -> None:
                training.new_input = not any(optimizer is other for other in stepped)
                stepped.append(optimizer)
                training.step_with(optimizer, closure)
                training.new_input = False

            fixtures = {
                "params": training.params,
                "build": _reporting_errors(training.build, errors),
                "closure_for": training.closure_for,
                "step": _reporting_errors(step, errors),
            }
            asked = _signature(self.function).parameters
            given = {name: fixture for name, fixture in fixtures.items() if name in asked}
            fault = None
            try:
                self.function(**given, **self.arguments)
            except (Exception, SystemExit) as error:
                fault = failed_assertion(error, self.function) or Fault.of(
                    crash_of(error, scenario.entry, new_input=training.new_input)
                )
            # The function may have caught one of our own exceptions, and taken it for a refusal.
            for crash in map(described, errors):
                if crash.cause == "inapplicable":
                    return Outcome(gap=Gap(INAPPLICABLE, crash.message))
            if fault and fault.code == "inconclusive":
                return Outcome(gap=Gap(UNRESOLVED, fault.message))
            if fault:
                return Outcome([fault])
            return Outcome(
                gap=NOT_FINITE
                if any(map(_is_ruined, {id(o): o for o in stepped}.values()))
                else None
            )

    def source(self, scenario: Scenario, names: Names) -> list[str]:
        return [*self.fixtures_source(scenario, names), "", *names.body_of(self.function)]

    def fixtures_source(self, scenario: Scenario, names: Names) -> list[str]:
        script = Script(scenario, names)
        asked = _signature(self.function).parameters
        defaults = {name: p.default for name, p in asked.items() if p.default is not p.empty}
        lines = [*script.parameters(), f"params = {script.params}"]
        for name, value in {**defaults, **self.arguments}.items():
            lines.append(f"{name} = {literals.option(value)}")
        built = [*script.build("params", "changes"), "return optimizer"]
        lines += ["def build(params, **changes):", *indented(built)]
        if "closure_for" in asked:
            unpacked = f"{script.params} = params[:{len(scenario.params)}]"
            made = [unpacked, *script.closure(script.spare_step), "return closure"]
            lines += ["def closure_for(params):", *indented(made)]
        if "step" in asked:
            called = [] if script.subject.calls_closure else ["closure()"]
            stepped = [*called, *script.step_with("optimizer")]
            lines += ["def step(optimizer, closure):", *indented(stepped)]
        return lines
