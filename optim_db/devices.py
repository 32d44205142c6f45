"""What each type of device supports. The harness adds a row for any other, by trying it."""

from dataclasses import dataclass

from .dtypes import DTYPES


@dataclass(frozen=True)
class DeviceType:
    dtypes: tuple[str, ...] = DTYPES
    #: With `foreach=None`, torch picks foreach here from this release on.
    foreach_by_default_since: str | None = None
    #: The first release that has a GradScaler for it.
    grad_scaler_since: str | None = None
    #: `capturable=True` is accepted. On the CPU it is emulated.
    capturable: bool = False
    #: A step can be recorded in a `torch.cuda.CUDAGraph`.
    graphs: bool = False
    #: Work can be queued on several `torch.cuda.Stream`s.
    streams: bool = False
    #: Matrix products may use TF32, if the user allows it.
    tf32: bool = False
    #: A multi-tensor kernel takes a limited number of tensors, and cuts each into chunks.
    chunked_kernels: bool = False
    #: The row was learnt by trying, and so must be which implementations the device has.
    learnt: bool = False
    #: The dtype in which fused kernels may work out scalars such as `1 - beta**t`.
    fused_scalars: str = "float32"


DEVICE_TYPES = {
    "cpu": DeviceType(grad_scaler_since="2.3", fused_scalars="float64"),
    "cuda": DeviceType(
        foreach_by_default_since="2.0",
        grad_scaler_since="2.0",
        capturable=True,
        graphs=True,
        streams=True,
        tf32=True,
        chunked_kernels=True,
    ),
    "xpu": DeviceType(foreach_by_default_since="2.3", capturable=True, chunked_kernels=True),
    "mps": DeviceType(dtypes=("float16", "bfloat16", "float32")),
}


def type_name(device: str) -> str:
    return device.partition(":")[0]


def device_type(device: str) -> DeviceType:
    return DEVICE_TYPES.get(type_name(device), DeviceType())
