import pytest
import torch
from torch.optim import LBFGS, SGD, Adam


@pytest.mark.parametrize("cls", [Adam, LBFGS])
def test_passes(passes, cls):
    passes("model", cls)


def test_passes_with_no_reference(unlisted, averaging):
    assert unlisted("model", averaging, "foreach").verdict == "passed"


def test_only_plain_tensors_are_stepped(passes, catches, misreading):
    faulty = misreading(
        Adam, lambda g: {"params": [p for p in g["params"] if type(p) is torch.Tensor]}
    )
    passes("reference", faulty)
    catches("model", faulty, "train otherwise|differs from the reference|is missing")


def test_a_generator_is_used_up(catches):
    class Counts(SGD):
        def __init__(self, params, **options):
            if not isinstance(params, list):
                next(params)
            super().__init__(params, **options)

    catches("model", Counts, "from a generator, train otherwise", only="module")
