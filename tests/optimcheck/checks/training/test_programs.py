import pytest
import torch
from torch.optim import SGD, Adam


@pytest.mark.parametrize("impl", ["forloop", "foreach"])
def test_passes(passes, unlisted, averaging, impl):
    passes("programs", Adam, impl=impl)
    assert unlisted("programs", averaging, impl).verdict == "passed"


@pytest.mark.slow
def test_a_second_resume_loses_the_state(run_check):
    class Faulty(Adam):
        def load_state_dict(self, saved):
            again = saved["param_groups"][0].get("resumed")
            super().load_state_dict({**saved, "state": {}} if again else saved)
            self.param_groups[0]["resumed"] = True

    result = run_check("programs", Faulty)
    assert result.verdict == "failed"
    # Whatever else the program did has been taken out.
    for finding in result.findings:
        assert not finding.facts.keys() & {"scheduler", "an idle step", "saved", "lr set to"}


def test_rolling_back_keeps_a_cache(unlisted, headlines, averaging):
    class Faulty(averaging):
        def scale(self, p, state, group):
            counts = vars(self).setdefault("counts", {})
            counts[p] = counts.get(p, state["step"] - 1) + 1
            return 1 / counts[p]

    assert unlisted("resume", Faulty).verdict != "failed"
    (cause,) = headlines(unlisted("programs", Faulty))
    assert "rolling back" in cause


def test_a_parameter_that_starts_frozen_is_dropped(run_check):
    class Faulty(SGD):
        def add_param_group(self, group):
            super().add_param_group(group)
            self.frozen = [
                *vars(self).get("frozen", ()),
                *(p for p in group["params"] if not p.requires_grad),
            ]

        @torch.no_grad()
        def step(self):
            kept = [p.clone() for p in self.frozen]
            super().step()
            for p, value in zip(self.frozen, kept, strict=True):
                p.copy_(value)

    result = run_check("programs", Faulty)
    assert result.verdict == "failed"
    assert all(finding.facts["a frozen parameter"] for finding in result.findings)


@pytest.mark.slow
def test_a_seed_gives_the_same_programs_and_another_does_not(unlisted, averaging):
    def programs(seed):
        return [case.facts for case in unlisted("programs", averaging, seed=seed).cases]

    assert programs(1) == programs(1) != programs(2)
