"""The laws for a class that has no entry, and computes or claims an algorithm of the catalogue."""

from dataclasses import dataclass, replace

from optim_db import HALF, codes
from optim_db.algorithms.claim import Breach, Claim
from optim_db.options import spelt

from ...results.verdicts import INAPPLICABLE, TOO_WIDE, UNKNOWN_LAW, Gap
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...subjects.host.devices import impls_that_run
from ..outcome import Fault, Outcome
from .wrapping import Wrapping

MOST_TIES = 32


@dataclass(frozen=True)
class HeldTo(Wrapping):
    """It obeys a law of the reference. Without a claim, it fails only if it obeys elsewhere."""

    claim: Claim

    @property
    def name(self) -> str:
        return str(self.claim.algorithm)

    def judge(self, scenario: Scenario) -> Outcome:
        outcome = self.law.judge(scenario)
        faults = list(map(self._named, _wrong(outcome)))
        if not faults and outcome.gap == TOO_WIDE:  # which its owner has no entry to mend
            return Outcome(gap=Gap(INAPPLICABLE, f"rounding hides whether it is {self.name}"))
        if faults and not faults[0].crash and (tied := self._by_another_variant(scenario)):
            return tied
        if not faults or faults[0].crash or self.claim.binding or self._another_obeys(scenario):
            return replace(outcome, faults=faults)
        options = spelt(scenario.options)
        where = f"at step {faults[0].step}, with {options or 'no options'}"
        return Outcome(gap=Gap(UNKNOWN_LAW, f"on every path, {faults[0].message} {where}"))

    def _by_another_variant(self, scenario: Scenario) -> Outcome | None:
        """The outcome with no fault, if a variant that the trials could not tell apart has one."""
        for reference in self.claim.ties[:MOST_TIES]:
            outcome = self.law.judge(
                replace(scenario, entry=replace(scenario.entry, reference=reference))
            )
            if not _wrong(outcome):
                return replace(outcome, faults=[])
        return None

    def _another_obeys(self, scenario: Scenario) -> bool:
        """Whether it obeys in another implementation, or in float32 in place of half precision."""
        first = scenario.params[0]
        impls = impls_that_run(scenario.entry, first.device, first.dtype)
        others = [replace(scenario, impl=name) for name in impls if name != scenario.impl]
        others += [transforms.with_params(scenario, dtype="float32")] * (first.dtype in HALF)
        return any(other.conclusive and not _wrong(other) for other in map(self.law.judge, others))

    def _named(self, fault: Fault) -> Fault:
        symptom, message = (
            text.replace(self.law.name, self.name) for text in (fault.symptom, fault.message)
        )
        return replace(fault, symptom=symptom, message=message)


@dataclass(frozen=True)
class KeepsItsClaim(HeldTo):
    """The same, where fitting has found a departure and can say what it is."""

    departure: Breach

    def judge(self, scenario: Scenario) -> Outcome:
        outcome, found = self.law.judge(scenario), self.departure
        if not (faults := _wrong(outcome)) or faults[0].crash:
            return replace(outcome, faults=faults)
        if found.doubt:
            return Outcome(gap=Gap(UNKNOWN_LAW, f"{found.symptom}; but {found.doubt}"))
        fault = replace(faults[0], code=codes.DEPARTS, symptom=found.symptom, message=found.details)
        return Outcome([fault])


def _wrong(outcome: Outcome) -> list[Fault]:
    """Its faults, without those about state that the reference lacks."""
    return [fault for fault in outcome.faults if fault.kind != "convention"]
