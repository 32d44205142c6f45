import numpy as np
import pytest

from optimcheck.subjects.data.frames import frame_of
from optimcheck.subjects.host import torch_state
from optimcheck.subjects.runner import run_afresh
from optimcheck.subjects.scripts.quoting import Names
from optimcheck.subjects.subject import Subject
from optimcheck.subjects.training import Script


@pytest.fixture
def disagreement():
    """How a scenario's script ends otherwise than its run, or `None`."""

    @torch_state.isolated()
    def compare(scenario):
        trace, names, made = run_afresh(scenario), Names(), {}
        body = Script(scenario, names).play()
        try:
            with torch_state.set_for(scenario):
                exec("\n".join([*names.preamble(body), *body]), made)
        except Exception as error:
            same = trace.crash and trace.crash.error == type(error).__name__
            return None if same else f"the script raised {error!r}"
        if trace.crash:
            return f"only the runner raised {trace.crash.error}"
        subject, variables = Subject(scenario.entry), [param.name for param in scenario.params]
        params = [made[name] for name in variables]
        ours = frame_of(scenario, subject, made["optimizer"], params, variables)
        # NumPy and torch sum a closure's float64 loss in different orders.
        slack = 1e-9 if subject.evaluates_loss else 0
        for name, arrays in trace.last.items():
            for key, values in arrays.items():
                got = ours[name][key]
                same = np.array_equal(got, values, equal_nan=True)
                if not (same or np.allclose(got, values, slack, slack / 1e3, equal_nan=True)):
                    return f"{name}, {key}: off by {np.abs(got - values).max():.2g}"
        return None

    return compare
