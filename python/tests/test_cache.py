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
