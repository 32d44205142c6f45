"""What the recorders share: the inputs, the options, and the file format.

Each recorder runs in an environment of its own (`nox -s recordings`), without optimcheck, and
Caffe2's needs Python 3.8.

Every input is a float16 number, and every option is a short binary fraction. All frameworks
therefore start from the same values in every dtype, and differ only in how they round a step.
"""

import json
import platform
import re
from importlib import metadata
from pathlib import Path

import numpy as np

SIZE = 17  # a whole SIMD vector and a tail
# The rate changes, since only that tells Caffe2's buffer from torch's.
RATES = (1 / 4, 1 / 4, 3 / 8, 3 / 8, 1 / 8, 1 / 8)

# The large eps tells this rule from torch's Adam. The powers of these betas are exact in float32.
ADAM_OPTIONS = [
    {"betas": (3 / 4, 7 / 8), "eps": 1 / 16, "use_nesterov": use_nesterov}
    for use_nesterov in (False, True)
]
SGD_OPTIONS = [
    {
        "momentum": momentum,
        "nesterov": nesterov,
        "weight_decay": weight_decay,
        "iter_size": iter_size,
        "gpu_num": gpu_num,
        "lr_mult": lr_mult,
    }
    for momentum, nesterov, weight_decay, iter_size, gpu_num, lr_mult in [
        (7 / 8, False, 0, 1, 1, 1),
        (3 / 4, False, 5 / 16, 2, 3, 3 / 2),
        (7 / 8, True, 3 / 16, 3, 2, 5 / 4),
    ]
]


def record(framework, packages, reference, run, dtypes, option_sets):
    """Write `<framework>.json`.

    `run(start, schedule, **options)` makes a step for each `(lr, grad)` of the schedule, and
    yields the parameter and the state after it, under the names that `reference` uses.
    """
    recording = {
        "reference": reference,
        "versions": {
            "python": platform.python_version(),
            **{package: metadata.version(package) for package in (*packages, "numpy")},
        },
        "machine": platform.machine(),
        "trajectories": [
            _trajectory(run, dtype, options) for dtype in dtypes for options in option_sets
        ],
    }
    text = json.dumps(recording, indent=1)
    one_array_a_line = re.sub(r"\[[-+.,e\d\s]+\]", lambda array: "".join(array[0].split()), text)
    Path(__file__).with_name(f"{framework}.json").write_text(one_array_a_line + "\n")


def _trajectory(run, dtype, options):
    def digits(array):
        """The shortest decimals that read back as the same values of this dtype."""
        assert array.dtype == dtype, f"the framework returned {array.dtype}, not {dtype}"
        return [float(str(value)) for value in array]

    draws = np.random.RandomState(0).standard_normal((1 + len(RATES), SIZE))
    # From order 1 down to below eps, so that neither eps nor the gradient swamps the other.
    start, *grads = (draws * np.geomspace(2, 1 / 64, SIZE)).astype("float16").astype(dtype)
    schedule = [(lr, grads[i]) for i, lr in enumerate(RATES)]

    steps = []
    for i, (param, state) in enumerate(run(start.copy(), schedule, **options)):
        state = {name: digits(value) for name, value in state.items()}
        steps.append(
            {"lr": RATES[i], "grad": digits(grads[i]), "param": digits(param), "state": state}
        )
    return {"dtype": dtype, "options": options, "start": digits(start), "steps": steps}
