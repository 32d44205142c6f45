"""Find calls of `torch.compile` in an optimizer's code, without running it."""

import ast

import torch

from optim_db import OptimizerInfo

from .functions import BUILDING, TRAINING, Function, functions_of


def references_compiler(entry: OptimizerInfo) -> bool:
    """Return whether code that `entry` can reach names `torch.compile` or a compiled function."""
    return any(
        _is_compiler_or_compiled(_resolve_global(node, function))
        for function in functions_of(entry, TRAINING + BUILDING)
        for node in ast.walk(function.node)
    )


def _resolve_global(node: ast.AST, function: Function) -> object:
    """Return the value of `node` if it is a global name of `function` or an attribute of one."""
    if isinstance(node, ast.Name):
        return function.globals.get(node.id)
    if isinstance(node, ast.Attribute):
        return getattr(_resolve_global(node.value, function), "__dict__", {}).get(node.attr)
    return None


def _is_compiler_or_compiled(value: object) -> bool:
    # Both `torch.compile` and `torch.compiler.disable` set the first attribute on their wrapper.
    attributes = getattr(value, "__dict__", {})
    is_wrapper = "_torchdynamo_orig_callable" in attributes
    return value is torch.compile or (is_wrapper and not attributes.get("_torchdynamo_disable"))
