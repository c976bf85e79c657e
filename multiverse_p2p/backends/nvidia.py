"""What the NVIDIA driver says of this machine. It needs no package, so that any launch can afford to ask."""

import ctypes
import sys
from functools import cache
from typing import NamedTuple

_TOTAL_SHARE = 0.5
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # CUdevice_attribute


class Gpu(NamedTuple):
    name: str
    capability: tuple[int, int]
    memory_bytes: int
    driver_cuda: int  # 13000 is CUDA 13.0

    @property
    def allowance_bytes(self) -> int:
        """What an engine may take, which leaves the rest to the desktop."""
        return int(self.memory_bytes * _TOTAL_SHARE)

    def __str__(self) -> str:
        major, minor = self.capability
        cuda = f"{self.driver_cuda // 1000}.{self.driver_cuda % 1000 // 10}"
        return f"{self.name}, {self.memory_bytes / 2**30:.0f} GiB, compute {major}.{minor}, driver for CUDA {cuda}"


@cache
def first_gpu() -> Gpu | None:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    device, major, minor, version = (ctypes.c_int() for _ in range(4))
    name, memory = ctypes.create_string_buffer(256), ctypes.c_size_t()
    failed = (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
        or driver.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
        or driver.cuDriverGetVersion(ctypes.byref(version))
    )
    return (
        None
        if failed
        else Gpu(name.value.decode(errors="replace"), (major.value, minor.value), memory.value, version.value)
    )
