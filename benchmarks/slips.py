"""Seed one-line slips into published classes that fit, and count those that are red and named.

    python benchmarks/slips.py [MODULE | module:Class ...] [--each 2] [--seed 0]

The slips are edits of the classes' torch source, and share no code with the explainer's.
A slip counts if, in plain torch, it runs to a finite end and changes the result.
"""

import argparse
import ast
import contextlib
import copy
import importlib.util
import inspect
import io
import itertools
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from formulas import MODULES, STAND_INS

from optimcheck.subjects.code.functions import functions_of
from optimcheck.subjects.code.monitoring import record_lines

METHODS = {
    **{a + end: b + end for a, b in (("add", "sub"), ("mul", "div")) for end in ("", "_")},
    **{b + end: a + end for a, b in (("add", "sub"), ("mul", "div")) for end in ("", "_")},
    **{name: f"{name}_" for name in ("sqrt", "abs", "sign", "pow", "rsqrt")},
    **{"addcdiv_": "addcmul_", "addcmul_": "addcdiv_", "max": "min", "maximum": "minimum"},
    **{"min": "max", "mean": "sum", "sum": "mean"},
}
DROPPED = ("sqrt", "sqrt_", "abs", "abs_", "sign", "sign_", "clone", "neg", "neg_")
OPERATORS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult}
TWINS = {"1": "2", "2": "1", "3": "2"}
SHAPES, STEPS = [(6, 4), (5,), (3, 2, 2, 2)], 30
#: Of the whole move. Rounding to float32 is a hundred times less.
CHANGED = 1e-4
_numbers = itertools.count()


def rewritings(node, names):
    """Other nodes that a slip of the hand might have put in this one's place."""
    match node:
        case ast.Expr(value=ast.Call()) | ast.AugAssign():
            yield ast.Pass()
        case ast.Name(id=name, ctx=ast.Load()) if name[:-1] + TWINS.get(name[-1], "?") in names:
            yield ast.Name(name[:-1] + TWINS[name[-1]], ast.Load())
        case ast.Subscript(slice=ast.Constant("step"), ctx=ast.Load()):
            yield ast.BinOp(node, ast.Add(), ast.Constant(1))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            yield operand
        case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
            yield ast.BinOp(left, OPERATORS[type(op)](), right)
            yield right if isinstance(left, ast.Constant) else left
        case ast.Call(func=ast.Attribute(value=owner, attr=name), args=args, keywords=keywords):
            if name in METHODS:
                yield ast.Call(ast.Attribute(owner, METHODS[name], ast.Load()), args, keywords)
            if name in DROPPED:
                yield args[0] if args else owner
            if any(keyword.arg in ("alpha", "value") for keyword in keywords):
                yield ast.Call(node.func, args, [])


def mutants(cls, lines, rng):
    """The module's source with one slip in a line that ran, and that slip in words."""
    tree = ast.parse(Path(inspect.getfile(cls)).read_text())
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    ran = [node for node in ast.walk(tree) if getattr(node, "lineno", None) in lines]
    slips = [(node, new) for node in ran for new in rewritings(node, names)]
    for old, new in rng.sample(slips, len(slips)):
        edited = copy.deepcopy(tree, {id(old): new})
        yield ast.unparse(edited), f"line {old.lineno}: {ast.unparse(old)} => {ast.unparse(new)}"


def loaded(cls, source, folder):
    """The class from that source, as a sibling of its own module."""
    name = f"{cls.__module__}_{next(_numbers)}"
    (file := Path(folder, f"{name.replace('.', '_')}.py")).write_text(source)
    spec = importlib.util.spec_from_file_location(name, file)
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, cls.__name__)


def moves(cls, entry):
    """How far it moves some tensors: with its defaults, and with decay and a larger eps."""
    import torch

    generator, ends = torch.Generator().manual_seed(0), []
    others = {"weight_decay": 0.1, "eps": 1e-3}
    others = {k: v for k, v in others.items() if type(entry.defaults.get(k)) in (int, float)}
    shapes = [shape for shape in SHAPES if entry.ndim in (None, len(shape))]
    for options in ({}, others):
        starts = [torch.randn(shape, generator=generator).double() for shape in shapes]
        params = [start.clone().requires_grad_() for start in starts]
        optimizer = cls([{"params": params, **entry.group_keys}], **{**entry.kwargs, **options})
        getattr(optimizer, "train", int)()
        for _ in range(STEPS):
            for param in params:
                param.grad = torch.randn(param.shape, generator=generator).double()
            optimizer.step()
        ends.append(
            torch.cat([(p.detach() - s).flatten() for p, s in zip(params, starts, strict=True)])
        )
    return ends


def lines_of_a_step(cls, entry):
    functions = (f for f in functions_of(entry, ("step",)) if f.path == inspect.getfile(cls))
    with record_lines((function.live.__code__ for function in functions), lines := set()):
        ends = moves(cls, entry)
    return ends, {line_number for _, line_number in lines}


def changes(mutant, entry, right):
    try:
        ends = moves(mutant, entry)
    except Exception:
        return False
    gaps = [(got - end).norm() / end.norm() for got, end in zip(ends, right, strict=True)]
    return all(got.isfinite().all() for got in ends) and max(gaps) > CHANGED


def fitted(cls):
    from optimcheck.core.caches import Caches
    from optimcheck.formulas.holding import claim_of
    from optimcheck.inference.probing import infer
    from optimcheck.subjects.host import torch_state

    with torch_state.isolated(), Caches.own():
        entry, _, probed = infer(cls, {})
        return entry, claim_of(entry, cls.__name__) if probed else None


def failures(cls, checks=()):
    from optimcheck import check_optimizer

    results = check_optimizer(cls, checks=checks, devices=["cpu"])
    return {(r.check, f.code) for r in results if r.verdict == "failed" for f in r.findings}


def verdict(mutant, cls):
    """A slip is named if edits of the rule reproduce the mutant on every trial."""
    claim = fitted(mutant)[1]
    if found := [each for each in (claim.departures if claim else ()) if not each.doubt]:
        named = all("no small edit" not in each.details for each in found)
        return "named" if named else "red", " | ".join(each.symptom for each in found)
    for checks in (["reference", "defaults", "closure"], ()):  # the likeliest first, for speed
        if (own := failures(mutant, checks)) and (news := own - failures(cls, checks)):
            return "red", str(sorted(news))
    return "missed", claim and claim.words


def outcomes(names, each, seed, folder):
    from optimcheck.engine.targets import addresses

    for address, cls in addresses(names).items():
        entry, claim = fitted(cls)
        if not (claim and claim.binding and not claim.departures):
            continue
        try:
            right, lines = lines_of_a_step(cls, entry)
        except Exception:
            continue  # it takes more than a plain loop
        seeded = mutants(cls, lines, random.Random(f"{seed}/{address}"))
        built = ((loaded(cls, source, folder), words) for source, words in seeded)
        changing = (pair for pair in built if changes(pair[0], entry, right))
        for mutant, words in itertools.islice(changing, each):
            yield address, words, *verdict(mutant, cls)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", default=MODULES)
    parser.add_argument("--each", type=int, default=2, help="slips for each class")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    sys.path.append(STAND_INS)
    counts, out = Counter(), sys.stdout
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        for address, slip, result, words in outcomes(**vars(options), folder=folder):
            counts[result] += 1
            print(f"{result:7}{address}, {slip}\n       {words}", file=out, flush=True)
    red = counts["named"] + counts["red"]
    print(f"\nOf {counts.total()} slips, {red} are red, and {counts['named']} are named.")
