"""Telling quantised state from plain state. Scripts quote this."""

from typing import Any

import torch


def holds_codes(item: Any) -> bool:
    """Whether it is a tensor that dequantises itself, or one of bytes that are more than signs."""
    if not torch.is_tensor(item):
        return False
    if item.is_quantized or type(item).dequantize is not torch.Tensor.dequantize:
        return True
    return item.element_size() == 1 and len(item.float().unique()) > 3
