"""Uses torch if the model has imported it, and never imports it."""

import sys
from contextlib import AbstractContextManager, nullcontext


def synchronize() -> None:
    """Wait for each CUDA device that is in use. It raises if one has failed."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        torch.cuda.synchronize()
        for device in range(getattr(torch.cuda, "device_count", int)()):
            # Waiting for a device that holds nothing would create a context on it.
            if torch.cuda.memory_reserved(device):
                torch.cuda.synchronize(device)


def is_tensor(value: object) -> bool:
    """Say whether a value is a torch tensor."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def no_grad() -> AbstractContextManager[object]:
    """Turn autograd off, whose graph would otherwise grow with every step."""
    torch = sys.modules.get("torch")
    return torch.no_grad() if torch else nullcontext()
