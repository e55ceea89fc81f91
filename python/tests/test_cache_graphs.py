"""The cache under torch.compile and in replayed graphs, against itself in eager mode."""

import itertools

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention as attend
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from worldtick import cache as module
from worldtick.cache import RingCache


class Graph(TorchDispatchMode):
    """Stands in for a CUDA graph: it replays the recorded operations, and none of the Python."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation is not torch.ops.aten._local_scalar_dense.default, "a capture cannot sync"
        self.operations.append((operation, args, kwargs or {}, operation(*args, **kwargs or {})))
        return self.operations[-1][-1]

    def replay(self, wanted):
        made = {}
        for operation, *given, results in self.operations:
            args, kwargs = tree_map(lambda value: made.get(id(value), value), given)
            fresh = tree_leaves(operation(*args, **kwargs))
            made.update(zip(map(id, tree_leaves(results)), fresh, strict=True))
        return made[id(wanted)]


@pytest.mark.parametrize("indexed", [False, True])
def test_a_graph_replays_across_rolls(indexed):
    for sink, window, chunk in itertools.product([0, 2, 3], [0, 1, 3, 5], [1, 2, 4]):
        if chunk > sink + window:
            continue
        cache, eager = (RingCache(sink=sink, window=window, chunk=chunk, dim=0) for _ in range(2))
        index, tokens = torch.tensor(0), torch.zeros(chunk)
        cache.reserve(tokens)
        with Graph() as graph:
            cache.update(index, tokens) if indexed else cache.append(tokens)
            seen = torch.stack([cache.padded(), cache.positions(padded=True), cache.mask()[0]])
        cache.reset()
        for number, rewound in itertools.product(range(8), [False, True]):
            index.fill_(number)
            eager.update(number, tokens.normal_())
            if rewound and not indexed:
                cache.rewind()
            slots, positions, mask = graph.replay(seen)
            assert slots[mask.bool()].equal(eager.unordered()), (sink, window, chunk, number)
            assert positions[mask.bool()].equal(eager.positions().float())
            assert cache.ordered().equal(eager.ordered())


def test_a_capture_refuses_what_it_would_freeze(monkeypatch):
    cache, tokens = RingCache(sink=0, window=4, chunk=2), torch.ones(2, 1)
    cache.append(tokens)
    monkeypatch.setattr(module, "_capturing", lambda: True)
    with pytest.raises(TypeError, match="would replay this index"):
        cache.update(1, tokens)
    with pytest.raises(RuntimeError, match="use padded and mask"):
        cache.unordered()
    with pytest.raises(RuntimeError, match="call reserve"):
        RingCache(sink=0, window=4, chunk=2).append(tokens)


def growing(cache, index, x):
    cache.update(index, x)
    return attend(x, cache.unordered(), cache.unordered() + cache.positions()[:, None])


def in_order(cache, _, x):
    cache.append(x)
    return cache.ordered() * len(cache)


def fixed(cache, index, x):
    cache.update(index, x)
    return attend(x, cache.padded(), cache.padded(), attn_mask=cache.mask())


# torch.compile makes a graph each for the first write, the first index, filling and being full.
@pytest.mark.parametrize(
    ("function", "as_index", "most_graphs"),
    [(growing, int, 4), (in_order, bool, 3), (fixed, torch.tensor, 1)],
)
def test_it_compiles_whole_and_not_again_as_it_fills(function, as_index, most_graphs):
    graphs = []

    def counting(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, backend=counting)
    cache, eager = (RingCache(sink=3, window=41, chunk=4) for _ in range(2))
    if function is fixed:
        cache.reserve(torch.empty(1, 2, 4, 8))
    for _ in "first rollout", "second":
        for index, _ in itertools.product(range(16), range(2)):
            x = torch.randn(1, 2, 4, 8)
            given = None if as_index is bool else as_index(index)
            torch.testing.assert_close(compiled(cache, given, x), function(eager, index, x))
        assert cache.ordered().equal(eager.ordered())
        cache.reset()
        eager.reset()
    assert len(graphs) <= most_graphs
