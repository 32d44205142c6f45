import types

import pytest
from torch.optim import Adam


def test_passes(passes):
    passes("saving", Adam, impl="foreach")


def test_a_string_in_the_state_is_garbled(catches):
    catches("saving", Adam, "changes state that is no tensor", known_defects=False)


def test_saving_rounds_the_live_state(catches):
    class Faulty(Adam):
        def state_dict(self):
            saved = super().state_dict()
            for state in saved["state"].values():
                state["exp_avg"] = state["exp_avg"].bfloat16().float()
            return saved

    catches("saving", Faulty, "differs from never saving", only="saved")


@pytest.mark.since("2.6")
def test_an_object_in_the_checkpoint(catches):
    class Faulty(Adam):
        def state_dict(self):
            return super().state_dict() | {"settings": types.SimpleNamespace()}

    catches("saving", Faulty, "torch.load refuses its checkpoint", only="loaded")
