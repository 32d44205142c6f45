"""WarmupExponentialDecayScheduler gives None as its state and has no way to load one, so a resumed
run goes through the warm-up again."""

import torch

REPORT = "https://github.com/joeynmt/joeynmt/pull/127"
SILENT = True
INSTALL = [
    "joeynmt==1.0",
    "setuptools==69.5.1",
    "tensorboard==2.18.0",
    "protobuf==5.28.3",
    "absl-py==2.1.0",
    "six==1.16.0",
    "torchtext==0.6.0",
    "sentencepiece==0.2.0",
    "tqdm==4.67.1",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
    "matplotlib==3.9.2",
    "pillow==13.0.0",
    "contourpy==1.3.0",
    "cycler==0.12.1",
    "fonttools==4.54.1",
    "kiwisolver==1.4.7",
    "pyparsing==3.2.0",
    "python-dateutil==2.9.0.post0",
    "pyyaml==6.0.2",
]
FIXED = [
    "joeynmt==1.1",
    "setuptools==69.5.1",
    "tensorboard==2.18.0",
    "protobuf==5.28.3",
    "absl-py==2.1.0",
    "six==1.16.0",
    "torchtext==0.6.0",
    "sentencepiece==0.2.0",
    "tqdm==4.67.1",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
    "matplotlib==3.9.2",
    "pillow==13.0.0",
    "contourpy==1.3.0",
    "cycler==0.12.1",
    "fonttools==4.54.1",
    "kiwisolver==1.4.7",
    "pyparsing==3.2.0",
    "python-dateutil==2.9.0.post0",
    "pyyaml==6.0.2",
]
TARGET = "joeynmt.builders:WarmupExponentialDecayScheduler"
KWARGS = {}
CAUSE = "resumed by"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from joeynmt.builders import WarmupExponentialDecayScheduler

    def build():
        optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(3))], lr=0.1)
        return WarmupExponentialDecayScheduler(optimizer, warmup=5, decay_length=10)

    original, resumed = build(), build()
    for _ in range(8):
        original.step()
    state = original.state_dict()
    if state is not None:
        resumed.load_state_dict(state)
    original.step()
    resumed.step()
    torch.testing.assert_close(
        resumed.optimizer.param_groups[0]["lr"], original.optimizer.param_groups[0]["lr"]
    )
