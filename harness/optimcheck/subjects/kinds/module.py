"""Parameters as a module holds them."""

import torch
from torch import Tensor

from ...scenarios.scenario import ParameterKind


def nn_parameters(tensors: list[Tensor]) -> list[Tensor]:
    return [torch.nn.Parameter(t) for t in tensors]


NN_PARAMETERS = ParameterKind(parameters=nn_parameters)
