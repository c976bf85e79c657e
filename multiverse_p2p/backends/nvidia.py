"""What the NVIDIA driver says of this machine. It needs no package, so that any launch can afford to ask."""

import ctypes
import sys
from functools import cache
from typing import NamedTuple

from ..system.errors import BackendError
from ..system.libraries import install_command

CUDA_INSTALL = install_command(package="onnxruntime-gpu[cuda,cudnn]")
_FIRST_DRIVERS = {12: 525, 13: 580}  # by CUDA's major version
_CUDA_13_OLDEST_CARD = (7, 5)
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

    def check_runs(self, cuda_version: str) -> None:
        """Raises BackendError if the card or its driver is too old for a library that was built for this CUDA."""
        major = int(cuda_version.split(".")[0])
        if major >= 13 and self.capability < _CUDA_13_OLDEST_CARD:
            raise BackendError(f"CUDA {major} needs a GTX 16, an RTX 20 or a later card, and this is a {self.name}")
        if self.driver_cuda < 1000 * major:
            driver = f"version {_FIRST_DRIVERS[major]} or later" if major in _FIRST_DRIVERS else "the latest"
            raise BackendError(f"the NVIDIA driver is too old for CUDA {major}; update it to {driver}")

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
