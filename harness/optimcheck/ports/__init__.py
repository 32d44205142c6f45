"""Other frameworks' update rules as torch optimizers, for training a ported model."""

from .caffe2_sgd import Caffe2SGD
from .mindspore_adam import MindSporeAdam

__all__ = ["Caffe2SGD", "MindSporeAdam"]
