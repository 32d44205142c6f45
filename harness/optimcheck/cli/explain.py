"""Explain a kind of finding, a convention, an inconclusive cell or a known defect of torch.

A red run prints the code to give. With none, it lists them.
"""

import argparse

from ..reports.explanations import explained, index
from ..results.report import PASSED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("code", nargs="?", metavar="CODE", help="such as differs or sgd-fused-half")


def main(options: argparse.Namespace) -> int:
    print(explained(options.code.strip("[]")) if options.code else index())
    return PASSED
