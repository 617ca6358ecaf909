"""What this machine has, found without importing torch wherever that is possible."""

import os
import platform
import re
import shutil
import subprocess
import sysconfig
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import Path

from sidedoor.local.settings import Device, DType, EngineKind, Runtime


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def describe(gpus_used: int = 0) -> str:
    model = re.search(r"model name\s*: (.*)", _cpu_info())
    processor = f"{cores()} cores of {model[1] if model else platform.machine()}"
    if not (gpus_used and has_cuda()):
        return processor
    import torch

    return f"{gpus_used} {torch.cuda.get_device_name()} and {processor}"


def find_program(name: str) -> str | None:
    """Also in our own environment, which need not be activated."""
    return shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)


def gpus() -> list[str]:
    """Their names, as CUDA_VISIBLE_DEVICES takes them. As in CUDA, a list ends at an entry such as -1."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return list(takewhile(lambda name: name[:1].isalnum(), map(str.strip, visible.split(","))))
    if not (program := shutil.which("nvidia-smi")):
        return []
    return re.findall(r"(?m)^GPU (\d+)", subprocess.run([program, "-L"], capture_output=True, text=True).stdout)


def ram_gb() -> float:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9


@cache
def gpu_gb() -> float | None:
    """Of the smallest card that we may use."""
    if not (gpus() and (program := shutil.which("nvidia-smi"))):
        return None
    query = [program, "--query-gpu=memory.total", "--format=csv,noheader,nounits", f"--id={','.join(gpus())}"]
    sizes = re.findall(r"(?m)^\d+$", subprocess.run(query, capture_output=True, text=True).stdout)
    return min(map(int, sizes)) * 2**20 / 1e9 if sizes else None


def resolve(runtime: Runtime) -> Runtime:
    """Replace each `auto` by what the hardware calls for. A cluster's submit host may ask for GPUs and have none."""
    on_gpu = runtime.device == "cuda" or (runtime.device == "auto" and has_cuda())
    dtype = runtime.dtype
    if dtype == "auto":
        # Emulated bfloat16 is slower than float32.
        native = (
            (not has_cuda() or _gpu_has_bfloat16()) if on_gpu else re.search(r"\b(avx512_bf16|amx_bf16)\b", _cpu_info())
        )
        dtype = DType["bfloat16" if native else "float32"]
    engine = runtime.engine
    if engine == "auto":
        engine = EngineKind["vllm" if on_gpu and find_program("vllm") else "local"]
    return replace(runtime, device=Device["cuda" if on_gpu else "cpu"], dtype=dtype, engine=engine)


def _cpu_info() -> str:
    path = Path("/proc/cpuinfo")
    return path.read_text() if path.exists() else ""


def has_cuda() -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    import torch

    return torch.cuda.is_available()


def _gpu_has_bfloat16() -> bool:
    import torch

    return bool(torch.cuda.is_bf16_supported(including_emulation=False))
