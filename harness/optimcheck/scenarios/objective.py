"""The loss for optimizers that evaluate a closure: smooth, convex, and not a quadratic.

It is linear in its weights, so they can stand where other optimizers' gradients do: negating
them negates the loss, and a weight of zero gives a gradient of zero.

A `rugged` one also has a sharp valley and two bumps, on which a line search must work hard.
"""

from typing import Any


def losses(x: Any, weights: Any, rugged: bool = False) -> Any:
    """The loss is the sum of these."""
    # The second term is sqrt(1 + (x - 1)^2) - 1, in a form that does not cancel near the optimum.
    loss = (x - 1) ** 2 / 4 + (x - 1) ** 2 / (1 + (1 + (x - 1) ** 2) ** 0.5)
    if rugged:
        loss = loss + 3 * (1e-4 + (x - 1) ** 2) ** 0.5
        loss = loss + 2 / (1 + 30 * (x - 0.5) ** 2) + 4 / (1 + 8 * (x - 2) ** 2)
    return weights * loss


def gradient(x: Any, weights: Any, rugged: bool = False) -> Any:
    slope = (x - 1) / 2 + (x - 1) / (1 + (x - 1) ** 2) ** 0.5
    if rugged:
        slope = slope + 3 * (x - 1) / (1e-4 + (x - 1) ** 2) ** 0.5
        slope = slope - 120 * (x - 0.5) / (1 + 30 * (x - 0.5) ** 2) ** 2
        slope = slope - 64 * (x - 2) / (1 + 8 * (x - 2) ** 2) ** 2
    return weights * slope


def replying(answers: Any) -> Any:
    """A function that gives each new point the next of the answers."""
    points: list[float] = []

    def reply(x: float) -> Any:
        if points[-1:] != [x]:
            points.append(x)
        return answers[min(len(points), len(answers)) - 1]

    return reply
