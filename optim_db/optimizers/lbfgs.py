from reference_impls import lbfgs

from .. import (
    COMPLEX,
    FEATURES,
    FLOATING,
    SOLE_GENERIC,
    ErrorInput,
    OptimizerInfo,
    Replies,
    Since,
    negative,
)


def _plain(*answers: tuple[float, float], **options: float) -> Replies:
    return Replies({"max_iter": len(answers), "max_eval": 9, **options}, answers)


def _search(*answers: tuple[float, float], **options: float) -> Replies:
    """One line search, which may spend an evaluation on each answer."""
    usual = {"line_search_fn": "strong_wolfe", "max_iter": 1, "max_eval": len(answers) - 1}
    return Replies(usual | options, answers)


def _narrow(*answers: tuple[float, float], lr: float) -> Replies:
    """A search whose bracket soon closes, and an iteration that shows what it returned."""
    scaled = [(loss * lr, gradient) for loss, gradient in answers]
    return _search(*scaled, lr=lr, max_iter=2, max_eval=12, tolerance_change=0.0)


# A loss that fell, but by less than the search asks for.
LITTLE = -(2.0**-20)

# The rule's branches, and their boundaries. After a first gradient of -1, the direction is 1 and
# the first length is lr; the search asks for a loss of -1e-4 * length or less, and a gradient
# within 0.9 of zero.
REPLIES = {
    "first gradient at its tolerance": _plain((0, -1), (-1, -1), tolerance_grad=1.0),
    "later gradient at its tolerance": _plain((0, -0.5), (-1, -0.25), tolerance_grad=0.25),
    "searched gradient at its tolerance": _search(
        (0, -1), (-1, -0.5), (-2, -0.25), max_iter=2, max_eval=5, tolerance_grad=0.5
    ),
    "slope and step at their tolerance": _plain((0, -1), (-2, -2), tolerance_change=1.0),
    "loss change at its tolerance": _plain(
        (5, -1), (4, -2), (3.5, -4), (0, -8), lr=2.0, tolerance_change=1.0
    ),
    "curvature at its floor": _plain((0, -1), (-1, -0.5), lr=2e-10, tolerance_change=0.0),
    "curvature over its floor": _plain((0, -1), (-1, -0.25), lr=2e-10, tolerance_change=0.0),
    "just enough decrease": _search((0, -2), (-2e-4, 0), (-1, 0)),
    "too little decrease": _search((0, -2), (-1e-4, 0), (-1, 0)),
    "just flat enough": _search((0, -1), (-1, -0.9), (-2, 0)),
    "level loss while growing": _search((0, -1), (-1, -1.5), (-1, -2), (-1, -1), (-2, 0), (-3, 0)),
    "cubic with a double root": _search((0, -1), (-1, -4), (-2, 0)),
    "no evaluations left": _search((0, -1), (1, 1)),
    "far end the lower": _search((0, -1), (-1, 2), (1, 1), (-2, 0)),
    "just enough decrease in a zoom": _search((0, -1), (0, 1), (-0.5e-4, 0), (-1, 0)),
    "too little decrease in a zoom": _search((0, -1), (0, 1), (LITTLE, 0), (1, 1), (2, 1)),
    "just flat enough in a zoom": _search((0, -1), (0, 1), (-1, 0.9), (-2, 0)),
    "level loss in a zoom": _search((0, -1), (0, 1), (-1, -1), (-1, 0)),
    "zoom past the minimum": _search((0, -1), (0, 1), (-0.25, 0.95), (-1, 0)),
    "minimum beyond the far end": _search((0, -1), (LITTLE, -1), (1, -1), (-1, 0)),
    "minimum before the near end": _search(
        (0, -1), (0, 1), (LITTLE, 1), (2 * LITTLE, 1), (1, 1), (-1, 0)
    ),
    "twice near the far end": _search((0, -1), (-0.5, 1), (-0.25, -5), (-0.25, -5), (-1, 0)),
    "thrice near the near end": _search((0, -1), (9, 20), (9, 20), (9, 20), (-1, 0)),
    "near, clear and near again": _search((0, -1), (9, 20), (0.05, 2), (1, 99), (-1, 0)),
    "bracket at its floor": _narrow((0, -2), (0, 2), (-0.5, -2), (-1, 0), lr=1e-9),
    "bracket closes on an earlier trial": _narrow((0, -1), (-0.5, -3), (0, 1), (-1, 0), lr=2e-9),
    "bracket closes on too little decrease": _narrow(
        (0, -1), (0, 1), (LITTLE, 0.5), (1, 1), (-1, 0), lr=1.5e-9
    ),
}

ENTRY = OptimizerInfo(
    "torch.optim:LBFGS",
    reference=lbfgs,
    defaults={
        "lr": 1,
        "max_iter": 20,
        "max_eval": None,
        "tolerance_grad": 1e-7,
        "tolerance_change": 1e-9,
        "history_size": 100,
        "line_search_fn": None,
        "maximize": Since("2.14", False),
    },
    coupling="group",
    axes={
        # A short first trial makes the search extrapolate, and a long one makes it zoom.
        ("line_search_fn", "lr"): [
            (None, 0.6),
            (None, 1.0),
            ("strong_wolfe", 0.09),
            ("strong_wolfe", 5.0),
        ],
        ("max_iter", "max_eval"): [(2, 30), (4, None)],
        "history_size": [100, 2],
        "maximize": [False, True],
    },
    edges=[
        {"max_iter": 0},
        {"max_iter": 1},
        # The search must settle for a step that is far too short, for want of evaluations.
        {"line_search_fn": "strong_wolfe", "lr": 1e-2, "max_eval": 1},
        {"history_size": 1},
        {"tolerance_grad": 3.0},
        {"tolerance_change": 0.5},
    ],
    rugged=[
        *({"line_search_fn": "strong_wolfe", "lr": lr} for lr in (0.02, 0.3, 1.0, 3.0, 40.0)),
        *({"line_search_fn": "strong_wolfe", "lr": 7.0, "max_eval": n} for n in (2, 3, 4)),
        *({"line_search_fn": "strong_wolfe", "lr": lr, "max_eval": 3} for lr in (1e-4, 0.003)),
        {"line_search_fn": "strong_wolfe", "lr": 1.0, "max_iter": 5, "tolerance_grad": 2.0},
        {"lr": 0.2, "max_iter": 5, "tolerance_grad": 2.0},
        {"lr": 0.2, "max_iter": 5, "tolerance_change": 0.15},
        {"lr": 1.0, "max_iter": 6, "tolerance_change": 0.6},
    ],
    replies=REPLIES,
    steps=2,
    impls=[SOLE_GENERIC],
    dtypes=FLOATING + COMPLEX,
    gradients=["dense", "sparse"],
    tensor_options={"lr": Since("2.5", ["forloop"])},
    needs_closure=True,
    single_group=True,
    features=FEATURES,
    rejects_nan=[Since("2.5", "lr")],
    error_inputs=[
        *negative("lr", since="2.5"),
        ErrorInput({"line_search_fn": "armijo"}, RuntimeError),
    ],
    step_count=None,
    scratch_state=["al"],
    tolerance="spread",
)
