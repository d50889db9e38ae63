"""Detects the usable CPU cores, memory and accelerators, without importing a toolkit."""

import math
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from pytest_migo.core.errors import UsageError

# This runs in a subprocess, because forking is unsafe after the CUDA driver is initialized.
_DRIVER_QUERY_CODE = """
import ctypes, sys
driver, count, version = ctypes.CDLL(sys.argv[1]), ctypes.c_int(), ctypes.c_int()
driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
driver.cuDriverGetVersion(ctypes.byref(version))
print(count.value, version.value // 1000)
"""


def get_usable_core_count(root: Path = Path("/")) -> int:
    """Return the number of cores in the CPU affinity mask, limited by the cgroup quota."""
    get_affinity = getattr(os, "sched_getaffinity", None)
    core_count = len(get_affinity(0)) if get_affinity else os.cpu_count() or 1
    limits = _read_cgroup_limits(
        root, "cpu", ("cpu.cfs_quota_us", "cpu.cfs_period_us"), ("cpu.max",)
    )
    return max(1, min([core_count, *(math.ceil(quota / period) for quota, period in limits)]))


def get_usable_memory_bytes(root: Path = Path("/")) -> int:
    """Return the size of the physical memory, limited by the cgroup's maximum."""
    limits = _read_cgroup_limits(root, "memory", ("memory.limit_in_bytes",), ("memory.max",))
    sizes = [limit for (limit,) in limits]
    with suppress(AttributeError, ValueError):  # Windows has no `sysconf`.
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    return min(sizes, default=sys.maxsize)


def _read_cgroup_limits(
    root: Path, controller: str, v1_file_names: tuple[str, ...], v2_file_names: tuple[str, ...]
) -> Iterator[list[int]]:
    """Yield the integers in the given files, for this process's cgroups and their ancestors."""
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        group_path = Path(group.lstrip("/"))
        for ancestor in (group_path, *group_path.parents):
            directory = root / "sys/fs/cgroup" / controllers / ancestor
            with suppress(OSError, ValueError):  # "max" and -1 mean unlimited.
                names = v1_file_names if controllers else v2_file_names
                numbers = " ".join((directory / name).read_text() for name in names).split()
                if int(numbers[0]) > 0:
                    yield list(map(int, numbers))


def resolve_devices(device: str) -> tuple[str, ...]:
    """Return the devices for a `--migo-device` value. The model is loaded once per device."""
    if device == "mps" and (platform.system(), platform.machine()) != ("Darwin", "arm64"):
        raise UsageError("--migo-device: 'mps' requires a Mac with Apple silicon. Use 'cpu'.")
    if device in ("cpu", "mps"):
        return (device,)
    gpus = tuple(f"cuda:{index}" for index in range(query_cuda_driver()[0]))
    if device == "auto":
        return gpus or ("cpu",)
    if selected_gpus := tuple(name for name in gpus if device in (name, "cuda")):
        return selected_gpus
    raise UsageError(
        f"--migo-device: '{device}' is not available on this machine. "
        f"Choose from: {', '.join(('cpu', *gpus))}."
    )


@cache
def query_cuda_driver() -> tuple[int, int]:
    """Return the GPU count and the latest major CUDA version that the driver supports."""
    if sys.platform == "win32":
        driver = "nvcuda.dll"
    elif any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg"))):
        driver = "libcuda.so.1"
    else:
        return 0, 0
    command = [sys.executable, "-I", "-c", _DRIVER_QUERY_CODE, driver]
    try:
        output = subprocess.run(command, capture_output=True, timeout=60, check=False).stdout
        count, version = map(int, output.split())
    except (ValueError, subprocess.TimeoutExpired):
        return 0, 0
    return count, version


def find_torch_cuda_problem(search_path: Sequence[str] | None = None) -> str | None:
    """Return the reason why the installed torch cannot use this machine's GPUs, or None."""
    torch = PathFinder.find_spec("torch", search_path) if search_path else find_spec("torch")
    if not (torch and torch.origin):
        return None
    source = Path(torch.origin).with_name("version.py").read_text(encoding="utf-8")
    build = re.search(r"^cuda\b.*= ['\"](\d+)", source, re.MULTILINE)
    if build is None:
        return "the installed torch is not a CUDA build. Install a CUDA build"
    if int(build[1]) > (driver_version := query_cuda_driver()[1]):
        return (
            f"torch is built for CUDA {build[1]} and the driver supports CUDA {driver_version}. "
            "Upgrade the driver, or install a matching torch"
        )
    return None
