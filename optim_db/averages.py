"""The entry of torch's average."""

import functools

from reference_impls import averages

from . import COMPLEX, FLOATING, AverageInfo, ErrorInput, Source

HOME = "torch.optim.swa_utils"


def swa(form: str) -> Source:
    return Source(f"{HOME}.get_swa_{form}()", averages.swa)


def ema(form: str, *decay: float) -> Source:
    weight = functools.partial(averages.ema, decay=decay[0]) if decay else averages.ema
    return Source(f"{HOME}.get_ema_{form}({', '.join(map(str, decay))})", weight)


FORMS = ("avg_fn", "multi_avg_fn")
AVERAGED_MODEL = AverageInfo(
    f"{HOME}:AveragedModel",
    reference=averages.averaged_model,
    axes={
        FORMS: [
            (None, None),
            (swa("avg_fn"), None),
            (None, swa("multi_avg_fn")),
            (ema("avg_fn", 0.7), None),
            (None, ema("multi_avg_fn", 0.7)),
        ],
        "use_buffers": [False, True],
    },
    edges=[{form: ema(form, *decay)} for form in FORMS for decay in ([], [0.0], [0.9999], [1.0])],
    error_inputs=[
        ErrorInput({form: swa(form) for form in FORMS}, AssertionError),
        *(ErrorInput({f: ema(f, decay)}, since="2.6") for f in FORMS for decay in (-0.01, 1.01)),
        *(
            ErrorInput({f: Source(f"{HOME}.get_ema_{f}(math.nan)")}, since="2.16", inherited=False)
            for f in FORMS
        ),
    ],
    dtypes=FLOATING + COMPLEX,
    averages_buffers="use_buffers",
    update_bn=f"{HOME}:update_bn",
)
AVERAGES = (AVERAGED_MODEL,)
