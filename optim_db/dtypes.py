"""The dtypes, by name: the database does not import torch."""

HALF = ("float16", "bfloat16")
FLOATING = (*HALF, "float32", "float64")
COMPLEX = ("complex64", "complex128")
DTYPES = FLOATING + COMPLEX


def real_dtype(dtype: str) -> str:
    """The dtype of a complex number's parts; a real dtype is its own."""
    return {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)
