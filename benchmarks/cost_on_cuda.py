"""Compare the counts of the `cost` check with CUDA's own: `python benchmarks/cost_on_cuda.py`.

Launches are compared with the profiler, read-backs with `set_sync_debug_mode`, and state and
temporaries with the allocator. Each row gives the count on the CPU, the count on CUDA, and the
measurement.
"""

import gc
import warnings
from collections import Counter
from dataclasses import replace

import torch
from torch.autograd import DeviceType

from optimcheck.checks.implementations.cost import count_a_step
from optimcheck.checks.shared.registry import all_checks
from optimcheck.core.settings import Settings
from optimcheck.engine.planning import plan
from optimcheck.engine.targets import resolve
from optimcheck.subjects.training import Training

COUNTS = ("launches", "reads", "state", "temporaries")


def get_requested_bytes(statistic):
    return torch.cuda.memory_stats()[f"requested_bytes.all.{statistic}"]


def measure_second_step(scenario):
    """Return CUDA's own figure for each of `COUNTS`, in the units of the `cost` check."""
    training = Training(scenario)
    training.closure_for(training.params)()
    parameter_bytes = sum(p.numel() * p.element_size() for p in training.params)
    gc.collect()
    initial_bytes = get_requested_bytes("current")
    optimizer = training.build(training.params)
    optimizer.step()
    resident_bytes = get_requested_bytes("current")
    torch.cuda.reset_peak_memory_stats()
    with torch.profiler.profile() as profiler:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            optimizer.step()
            torch.cuda.set_sync_debug_mode("default")
        torch.cuda.synchronize()
    kernels = [
        event
        for event in profiler.events()
        if event.device_type == DeviceType.CUDA
        and not event.name.startswith(("Optimizer.", "Memcpy DtoH"))
    ]
    return {
        "launches": len(kernels),
        "reads": sum("called a synchronizing" in str(warning.message) for warning in caught),
        "state": round((resident_bytes - initial_bytes) / parameter_bytes, 2),
        "temporaries": round((get_requested_bytes("peak") - resident_bytes) / parameter_bytes, 2),
    }


def count_eager_cases(cell):
    """Return, by label, the scenario and the counts of each case of `cell` that is not compiled."""
    return {
        case.label: (case.scenario, outcome.cost.counts)
        for case in all_checks()["cost"].cases(cell)
        if getattr(case.law, "count", None) is count_a_step
        and (outcome := case.law.judge(case.scenario)).cost
    }


def main():
    torch.ones(8, 8, device="cuda").bfloat16().matrix_power(2)  # allocates cuBLAS's workspace
    cells = plan(resolve([]), Settings(devices=["cuda"], checks=["cost"])).cells
    equal_counts, case_count = Counter(), 0
    for cell in cells:
        on_cpu = count_eager_cases(replace(cell, device="cpu"))
        for label, (scenario, on_cuda) in count_eager_cases(cell).items():
            predicted = on_cpu[label][1] if label in on_cpu else on_cuda
            measured = measure_second_step(scenario)
            different = [n for n in COUNTS if not predicted[n] == on_cuda[n] == measured[n]]
            equal_counts.update(set(COUNTS).difference(different))
            case_count += 1
            for name in different:
                print(f"{cell.id}/{label}", name, predicted[name], on_cuda[name], measured[name])
    print(torch.cuda.get_device_name(), "torch", torch.__version__)
    for name in COUNTS:
        print(f"{name}: all three are equal in {equal_counts[name]} of {case_count} cases")


if __name__ == "__main__":
    main()
