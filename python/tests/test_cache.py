import itertools
import json
import os
from pathlib import Path

import pytest
import torch

from worldtick.cache import RingCache


def play(case):
    cache = RingCache(sink=case["sink"], window=case["window"], chunk=case["chunk"], dim=0)
    seen = []
    for op in case["ops"]:
        if op.get("reset"):
            cache.reset()
        else:
            cache.update(op["chunk_index"], torch.tensor(op["tokens"]))
            seen.append(cache.ordered().tolist())
    return seen


@pytest.mark.skipif("KVCACHE_VECTORS" not in os.environ, reason="KVCACHE_VECTORS names no file")
def test_reference_vectors():
    cases = list(map(json.loads, Path(os.environ["KVCACHE_VECTORS"]).read_text().splitlines()))
    assert cases
    for case in cases:
        if case.get("want_error"):
            with pytest.raises((ValueError, IndexError)):
                play(case)
        else:
            assert play(case) == case["want"], case["name"]


def test_every_small_size_matches_a_list():
    for sink, window, chunk in itertools.product(range(6), range(7), range(1, 8)):
        if chunk > sink + window:
            continue
        cache, written = RingCache(sink=sink, window=window, chunk=chunk, dim=0), []
        for index in range(14):
            tokens = torch.arange(index * chunk, (index + 1) * chunk)
            cache.update(index, -tokens)
            cache.update(index, tokens)
            written += tokens.tolist()
            want = written[:sink] + written[max(sink, len(written) - window) :]
            assert cache.ordered().tolist() == want
            assert cache.ordered()[cache.positions()].tolist() == cache.unordered().tolist()
            assert len(cache) == len(want)
            assert len(cache.spans()) <= 3


def test_a_write_moves_no_other_token():
    cache = RingCache(sink=2, window=7, chunk=3)
    for _ in range(3):
        cache.append(torch.rand(1, 2, 3, 4, dtype=torch.bfloat16))
    before, address = cache.unordered().clone(), cache.unordered().data_ptr()
    cache.append(torch.full((1, 2, 3, 4), 5, dtype=torch.bfloat16))
    assert (cache.unordered() != before).any(-1)[0, 0].sum() == 3
    assert cache.unordered().data_ptr() == address


def test_a_chunk_of_another_shape_is_refused_until_reset():
    cache = RingCache(sink=0, window=4, chunk=2)
    cache.append(torch.ones(3, 2, 4))
    with pytest.raises(ValueError, match="does not fit"):
        cache.append(torch.ones(1, 2, 4))
    assert len(cache) == 2
    cache.reset()
    cache.append(torch.ones(1, 2, 4))
    assert cache.ordered().shape == (1, 2, 4)


def chunk_of(index, size=3):
    return torch.arange(index * size, (index + 1) * size).float()[:, None]


def test_a_rewound_chunk_is_replaced():
    cache = RingCache(sink=2, window=5, chunk=3)
    cache.append(chunk_of(0))
    cache.append(-chunk_of(1))
    cache.rewind()
    assert cache.ordered().flatten().tolist() == [0, 1, 2]
    for index in range(1, 5):
        cache.append(-chunk_of(index))
        cache.rewind()
        cache.append(chunk_of(index))
    assert cache.ordered().flatten().tolist() == [0, 1, 10, 11, 12, 13, 14]
    cache.rewind()
    with pytest.raises(RuntimeError, match="write the chunk again"):
        cache.unordered()
    with pytest.raises(IndexError, match="only the latest"):
        cache.rewind()


def test_the_window_is_made_again_behind_the_sink():
    cache = RingCache(sink=2, window=5, chunk=3)
    for index in range(5):
        cache.update(index, chunk_of(index))
    cache.clear_window(next_index=4)
    with pytest.raises(IndexError):
        cache.update(3, chunk_of(3))
    cache.update(4, -chunk_of(4))
    assert cache.ordered().flatten().tolist() == [0, 1, -12, -13, -14]
    cache.update(5, chunk_of(5))
    assert cache.ordered().flatten().tolist() == [0, 1, -13, -14, 15, 16, 17]


def test_inference_mode_may_come_and_go():
    with torch.inference_mode():
        cache = RingCache(sink=0, window=3, chunk=3)
        cache.append(chunk_of(0))
    cache.update(0, chunk_of(1).requires_grad_())
    assert cache.ordered().flatten().tolist() == [3, 4, 5]
    assert not cache.padded().is_inference()
    assert not cache.padded().requires_grad
