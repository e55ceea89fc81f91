"""Holds the Python ring cache, compiled and in CUDA graphs, to itself in eager mode.

cache.py DEVICE. On "cpu" it is a rehearsal, with no code generation and no graph.
"""

import sys
from collections.abc import Callable
from itertools import product

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from worldtick.cache import RingCache

SHAPE = 1, 4, 24, 64
Attend = Callable[[RingCache, Tensor, Tensor], Tensor]


def attend(cache: RingCache, index: Tensor, tokens: Tensor) -> Tensor:
    """Write a chunk and attend to the cache, in a way that depends on each token's position."""
    cache.update(index, tokens)
    keys = cache.padded() + cache.positions(padded=True)[:, None] / 100
    return scaled_dot_product_attention(tokens, keys, cache.padded(), attn_mask=cache.mask())


def captured() -> Attend:
    """Return `attend` as one CUDA graph, which its first call captures."""
    graph = torch.cuda.CUDAGraph()
    fixed: list[Tensor] = []

    def replay(cache: RingCache, index: Tensor, tokens: Tensor) -> Tensor:
        if not fixed:
            fixed.extend([index.clone(), tokens.clone()])
            attend(cache, *fixed)  # Libraries set themselves up outside the capture.
            with torch.cuda.graph(graph):
                fixed.append(attend(cache, *fixed))
            cache.reset()
        fixed[0].copy_(index)
        fixed[1].copy_(tokens)
        graph.replay()
        return fixed[2]

    return replay


@torch.no_grad()
def check(name: str, function: Attend, device: str) -> None:
    """Play two rollouts of two passes a chunk, through several rolls."""
    cache, eager = (RingCache(sink=17, window=83, chunk=SHAPE[2]) for _ in range(2))
    cache.reserve(torch.empty(SHAPE, device=device))
    for _ in range(2):
        for number, _ in product(range(16), range(2)):
            index, tokens = torch.tensor(number, device=device), torch.randn(SHAPE, device=device)
            got, want = function(cache, index, tokens).clone(), attend(eager, index, tokens)
            torch.testing.assert_close(got, want, atol=2e-3, rtol=0)
        assert cache.ordered().equal(eager.ordered()), name
        cache.reset()
        eager.reset()
    print(f"{name}: the same as eager mode")


def main(device: str) -> None:
    """Check each way of running that the device has."""
    torch._dynamo.config.error_on_recompile = True
    modes = [{"backend": "aot_eager"}] if device == "cpu" else [{}, {"mode": "reduce-overhead"}]
    for options in modes:
        torch.compiler.reset()
        check(f"torch.compile {options}", torch.compile(attend, fullgraph=True, **options), device)
    if device != "cpu":
        check("a CUDA graph", captured(), device)


if __name__ == "__main__":
    main(sys.argv[1])
