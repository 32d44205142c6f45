"""WarmupCosineLR gives its starting rate to the first group alone, so the other groups take their
first step at the full rate."""

import torch

REPORT = "https://github.com/deepspeedai/DeepSpeed/pull/7969"
SILENT = True
INSTALL = [
    "deepspeed==0.18.9",
    "pydantic==2.10.6",
    "pydantic-core==2.27.2",
    "annotated-types==0.7.0",
    "hjson==3.1.0",
    "msgpack==1.1.0",
    "psutil==6.1.1",
    "py-cpuinfo==9.0.0",
    "einops==0.8.1",
    "tqdm==4.67.1",
]
FIXED = [
    "deepspeed==0.19.0",
    "pydantic==2.10.6",
    "pydantic-core==2.27.2",
    "annotated-types==0.7.0",
    "hjson==3.1.0",
    "msgpack==1.1.0",
    "psutil==6.1.1",
    "py-cpuinfo==9.0.0",
    "einops==0.8.1",
    "tqdm==4.67.1",
]
TARGET = "deepspeed.runtime.lr_schedules:WarmupCosineLR"
KWARGS = {}
CAUSE = "two groups: the lr differs from each group alone"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from deepspeed.runtime.lr_schedules import WarmupCosineLR

    groups = [{"params": [torch.nn.Parameter(torch.ones(3))]} for _ in range(2)]
    optimizer = torch.optim.SGD(groups, lr=0.1)
    WarmupCosineLR(optimizer, total_num_steps=100, warmup_num_steps=10)
    first, second = (group["lr"] for group in optimizer.param_groups)
    assert first == second, (first, second)
