import pytest


@pytest.fixture
def shifting(averaging):
    class Shifting(averaging):
        """It evaluates at another point than the one at which it trains."""

        def train(self):
            self.shift(to=0)

        def eval(self):
            self.shift(to=1)

        def shift(self, to):
            for group in self.param_groups:
                for p in (p for p in group["params"] if self.state[p]):
                    p.detach().add_(self.state[p]["average"], alpha=self.distance(group, to))
                group["shift"] = to

        def distance(self, group, to):
            return to - group["shift"]

    return Shifting


def test_passes(unlisted, shifting):
    assert unlisted("eval_mode", shifting).verdict == "passed"


def test_the_way_back_is_shorter(unlisted, shifting):
    class Faulty(shifting):
        def distance(self, group, to):
            return super().distance(group, to) * (1 if to else 0.9)

    assert unlisted("eval_mode", Faulty).verdict == "failed"


def test_a_checkpoint_made_for_evaluation_forgets_that(unlisted, shifting):
    class Faulty(shifting):
        def load_state_dict(self, saved):
            super().load_state_dict(saved)
            self.param_groups[0]["shift"] = 0

    labels = {finding.label for finding in unlisted("eval_mode", Faulty).findings}
    assert labels == {"saved-0", "saved-1"}
