"""Read the recordings, and hold an update rule to them.

Each step starts from the recorded parameter and state of the step before, so rounding errors do
not pile up, and the tolerance is that of one step:

    ROUNDINGS * u * size  (+ half an ulp, where float16 is computed in float32 and then stored)

`u` is the unit roundoff of the arithmetic. `size` is what a value would be if none of its terms
cancelled, which the reference gives when it is run on magnitudes.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

import reference_impls

# The longest chain is Nesterov Adam's parameter: 5 roundings in the direction, 4 in the
# denominator, 3 in the rate, 2 to combine them and 1 to subtract. Caffe2's rule has fewer.
ROUNDINGS = 15


class Trajectory(NamedTuple):
    framework: str
    reference: str
    dtype: str
    options: dict
    start: list
    steps: list

    def __str__(self):
        nesterov = self.options.get("nesterov") or self.options.get("use_nesterov")
        batch = f"-iter_size{self.options['iter_size']}" if "iter_size" in self.options else ""
        return f"{self.framework}-{self.dtype}{batch}{'-nesterov' if nesterov else ''}"

    def error_of(self, rule):
        """The worst error of `rule`, which is called like a reference, in tolerances."""
        param, state, errors = self._array(self.start), {}, []
        for t, step in enumerate(self.steps, 1):
            grad, options = self._array(step["grad"]), {"t": t, "lr": step["lr"], **self.options}
            sizes = self._sizes(param, grad, state, options)
            param, state = rule(param, grad, state, **options)
            got = {"param": param, **state}

            param = self._array(step["param"])
            recorded = {name: self._array(values) for name, values in step["state"].items()}
            for name, value in {"param": param, **recorded}.items():
                errors.append(np.abs(got[name] - value) / self._tolerance(value, sizes[name]))
            state = {**state, **recorded}
        return np.max(errors)

    def _array(self, values):
        return np.array(values, dtype=self.dtype).astype("float64")

    def _sizes(self, param, grad, state, options):
        p, magnitudes = np.abs(param), {name: np.abs(value) for name, value in state.items()}
        reference = getattr(reference_impls, self.reference)
        stepped, sizes = reference(p, np.abs(grad), magnitudes, **options)
        return {"param": p + (p - stepped), **sizes}

    def _tolerance(self, value, size):
        arithmetic = np.finfo("float64" if self.dtype == "float64" else "float32")
        tolerance = ROUNDINGS * float(arithmetic.eps) / 2 * size + float(arithmetic.tiny)
        if self.dtype == "float16":
            return tolerance + np.spacing(np.abs(value).astype("float16")).astype("float64") / 2
        return tolerance


def trajectories(*frameworks):
    for framework in frameworks:
        recording = json.loads(Path(__file__).with_name(f"{framework}.json").read_text())
        for trajectory in recording["trajectories"]:
            yield Trajectory(framework, recording["reference"], **trajectory)
