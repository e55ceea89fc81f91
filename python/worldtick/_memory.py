"""Measures the memory that this process holds, for the simulator's check for leaks."""

import ctypes
import gc
import resource
import sys

BLOCK_BYTES = 64
"""A typical small object. Python keeps those apart from malloc, and tells only their number."""


class _Mallinfo(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in (
            *("arena", "ordblks", "smblks", "hblks", "hblkhd"),
            *("usmblks", "fsmblks", "uordblks", "fordblks", "keepcost"),
        )
    )


def in_use() -> int:
    """Return the bytes in use on the host and the GPU, once garbage has been collected."""
    gc.collect()
    return _on_host() + _on_gpu()


def _on_host() -> int:
    # Resident memory would hide a small leak in space that was freed earlier.
    if mallinfo := getattr(ctypes.CDLL(None), "mallinfo2", None):
        mallinfo.restype = _Mallinfo
        heap = mallinfo()
        return int(heap.uordblks + heap.hblkhd + BLOCK_BYTES * sys.getallocatedblocks())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def _on_gpu() -> int:
    torch = sys.modules.get("torch")
    if not torch or not torch.cuda.is_initialized():
        return 0
    return sum(map(torch.cuda.memory_allocated, range(torch.cuda.device_count())))
