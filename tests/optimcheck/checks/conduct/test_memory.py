import collections

import torch
from torch.optim import LBFGS, SGD


def remembering(new_history):
    class Remembers(SGD):
        def step(self, closure=None):
            history = vars(self).setdefault("history", new_history())
            history.append(self.param_groups[0]["params"][0].grad.clone())
            return super().step(closure)

    return Remembers


def test_a_history_of_fixed_length_passes(passes):
    passes("memory", LBFGS)
    passes("memory", remembering(lambda: collections.deque(maxlen=100)))


def test_a_history_without_end(catches):
    catches("memory", remembering(list), "holds more memory")


def test_a_graph_without_end(catches):
    class Faulty(SGD):
        total = 0

        def step(self, closure=None):
            with torch.enable_grad():
                self.total = self.total + self.param_groups[0]["params"][0].norm()
            return super().step(closure)

    catches("memory", Faulty, "holds more memory")
