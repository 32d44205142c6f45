"""A device named "gpu" that keeps its tensors in host memory and follows a real GPU's rules.

It tests optimcheck's device path. Its kernels are not CUDA's, and neither are its results.

With the folder above on `PYTHONPATH`, torch loads it as it does any out-of-tree backend:

    PYTHONPATH=tests/stand_in_gpu optimcheck --device gpu Adam

`STAND_IN_GPU_RULES` names one of `rules.RULES`, by default "cuda". `STAND_IN_GPU_FAULT` seeds one
of `faults.FAULTS`. A process cannot uninstall the device.
"""

import importlib
import os

#: The device is built on private parts of torch, and its rules are those of this release.
RELEASE = "2.16.0"


def autoload():
    """Install the device as the environment describes it. torch calls this as it is imported."""
    install(os.environ.get("STAND_IN_GPU_RULES") or "cuda", os.environ.get("STAND_IN_GPU_FAULT"))


def install(rule_set="cuda", fault=None):
    """Register the device with torch."""
    import torch

    if torch.__version__.partition("+")[0] != RELEASE:
        raise RuntimeError(f"the stand-in GPU needs torch {RELEASE}, not {torch.__version__}")

    from . import backend, disguise, faults, foreach, fused, operators, rules

    rules.choose(rule_set)
    backend.register()
    operators.register()
    foreach.register()
    fused.register()
    disguise.put_on()
    faults.seed(fault)


# Last, as it may call `autoload`, which must not find one of the modules above half imported.
importlib.import_module("torch")
