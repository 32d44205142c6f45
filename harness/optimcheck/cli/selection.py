"""The arguments that say what to run."""

import argparse
import contextlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from optim_db import BadInput, OptimizerInfo

from ..core import project
from ..core.caches import Caches
from ..core.settings import PROFILES, Settings

_MODULE_ENDINGS = (".py", "/__init__.py")


def add_arguments(parser: argparse.ArgumentParser, profile: str = "gate", seed: str = "0") -> None:
    parser.add_argument(
        "targets",
        nargs="*",
        metavar="TARGET",
        help="an entry's name (Adam), module:Name, a module, or a .py file; by default, "
        "those under [tool.optimcheck] in pyproject.toml, or else the whole database",
    )
    _add_kwargs(parser)
    group = parser.add_argument_group("selection (filters may be repeated)")
    for name, example in [("check", "reference"), ("impl", "fused"), ("dtype", "bfloat16")]:
        group.add_argument(
            f"--{name}",
            action="append",
            default=[],
            metavar="NAME",
            help=f"run only this {name}, such as {example}",
        )
    group.add_argument(
        "--device",
        action="append",
        default=[],
        metavar="NAME",
        help="run only on this device, such as cpu or cuda:1; by default, on every type present",
    )
    group.add_argument(
        "--profile",
        choices=PROFILES,
        default=profile,
        help=f"full tries every combination of options, in more dtypes (default: {profile})",
    )
    group.add_argument(
        "--seed", type=int, default=0, metavar="N", help=f"the seed of the inputs (default: {seed})"
    )


def add_class_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="module:Class", help="an optimizer class")
    _add_kwargs(parser)


def _add_kwargs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kwargs",
        type=_kwargs,
        metavar="JSON",
        help="constructor arguments for a class, as a JSON object",
    )


def _kwargs(text: str) -> dict[str, Any]:
    with contextlib.suppress(json.JSONDecodeError):
        if isinstance(given := json.loads(text), dict):
            return {k: tuple(v) if isinstance(v, list) else v for k, v in given.items()}
    raise argparse.ArgumentTypeError(f'expected a JSON object such as {{"rank": 4}}, not {text!r}')


def targets(options: argparse.Namespace) -> list[str]:
    """The targets' addresses. `--kwargs` becomes part of each, and so of each case's id."""
    names, kwargs = options.targets or project.configured("targets"), options.kwargs
    if kwargs and not (names and all(":" in name or name[:1].isupper() for name in names)):
        raise BadInput("--kwargs needs a class as each target, such as AdamW or module:Class")
    return [
        f"{name}+{json.dumps(kwargs, separators=(',', ':'))}" if kwargs else name for name in names
    ]


def inputs(addresses: Iterable[str]) -> list[Path]:
    """pyproject.toml, and the files that may hold the targets. Nothing is imported."""
    paths = [project.PYPROJECT]
    for address in (*addresses, *project.configured("entries")):
        place = address.partition("+{")[0]
        source = place if place.endswith(".py") or ":" not in place else place.rpartition(":")[0]
        if source.endswith(".py"):
            paths.append(Path(source))
        else:
            modules = [Path(folder, *source.split(".")) for folder in (".", *sys.path)]
            files = (Path(f"{module}{end}") for module in modules for end in _MODULE_ENDINGS)
            paths += filter(os.path.isfile, files)
    return paths


@contextlib.contextmanager
def one_optimizer(options: argparse.Namespace) -> Iterator[tuple[str, OptimizerInfo | type]]:
    """Its address, and its entry or class. Inside, what it prints goes to standard error."""
    put_folder_last_on_path()
    from ..engine.targets import addresses, is_of_an_optimizer, require_takes_kwargs
    from ..subjects.host import machine, torch_state, triton

    triton.interpret()
    machine.require_numpy()
    with contextlib.redirect_stdout(sys.stderr), torch_state.isolated(), Caches.own():
        (address, item), *others = addresses([options.target]).items()
        if others:
            raise BadInput(f"{options.target} has several optimizers; name one, such as {address}")
        if not is_of_an_optimizer(item):
            raise BadInput(f"{options.target} is a scheduler or an average; name an optimizer")
        require_takes_kwargs(item, options.kwargs)
        yield address, item


def require_usable(address: str, entry: OptimizerInfo) -> None:
    if entry.skips_everything:
        raise BadInput(f"{address}: {entry.skips[0].reason}")


def positive(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise argparse.ArgumentTypeError(f"expected a number above 0, not {text!r}")
    return float(text)


def settings(options: argparse.Namespace, **more: Any) -> Settings:
    return Settings(
        checks=options.check,
        impls=options.impl,
        dtypes=options.dtype,
        devices=options.device,
        profile=options.profile,
        seed=options.seed,
        **more,
    )


def put_folder_last_on_path() -> None:
    """Make the folder's modules importable, as the gate's child does."""
    sys.path.append(str(Path.cwd()))
