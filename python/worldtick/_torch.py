"""Uses torch if the model has imported it, and never imports it."""

import sys
from contextlib import AbstractContextManager, nullcontext


def synchronize() -> None:
    """Wait for the current CUDA device, if one is in use. It raises if the device has failed."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        torch.cuda.synchronize()


def no_grad() -> AbstractContextManager[object]:
    """Turn autograd off, whose graph would otherwise grow with every step."""
    torch = sys.modules.get("torch")
    return torch.no_grad() if torch else nullcontext()
