"""The floating-point formats, and rounding to them without torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optim_db.dtypes import real_dtype


@dataclass(frozen=True)
class Format:
    name: str
    #: The largest relative error of one rounding: half the machine epsilon.
    unit: float
    #: The smallest positive number, a subnormal.
    tiny: float
    largest: float


FORMATS = {
    "float16": Format("float16", 2.0**-11, 2.0**-24, 65504.0),
    "bfloat16": Format("bfloat16", 2.0**-8, 2.0**-133, (2 - 2.0**-7) * 2.0**127),
    "float32": Format("float32", 2.0**-24, 2.0**-149, (2 - 2.0**-23) * 2.0**127),
    "float64": Format("float64", 2.0**-53, 2.0**-1074, float(np.finfo(np.float64).max)),
}


def format_of(dtype: str) -> Format:
    return FORMATS[real_dtype(dtype)]


def rounded(values: Any, dtype: str) -> Any:
    """The nearest values that `dtype` holds, as float64."""
    if dtype != "bfloat16":
        return np.asarray(values, real_dtype(dtype)).astype(np.float64)
    mantissa, exponent = np.frexp(np.asarray(values, np.float64))
    bits = np.minimum(8, exponent + 133)  # subnormals have fewer
    return np.asarray(np.ldexp(np.rint(np.ldexp(mantissa, bits)), exponent - bits))
