"""A key-value cache for torch that never moves a token."""

import torch


class RingCache:
    """Keeps the first `sink` tokens of a rollout and the newest `window` of the rest.

    A write costs one chunk's copy, whatever the window's size, and the sizes need not divide.
    One cache holds one tensor: use one for keys and one for values, or stack them.
    Its memory takes the other axes, the dtype and the device of the first chunk.
    """

    def __init__(self, *, sink: int, window: int, chunk: int, dim: int = -2) -> None:
        """Sizes are in tokens, which lie along axis `dim`."""
        if sink < 0 or window < 0 or not 0 < chunk <= sink + window:
            raise ValueError(
                f"sink {sink}, window {window}, chunk {chunk}: none may be negative, "
                "and a chunk must have from 1 to sink + window tokens"
            )
        self.sink, self.window, self.chunk, self.dim = sink, window, chunk, dim
        self._memory: torch.Tensor | None = None
        self._chunks = 0

    def __len__(self) -> int:
        """Return how many tokens are visible."""
        return min(self._chunks * self.chunk, self.sink + self.window)

    def reset(self) -> None:
        """Forget every token, and keep the memory."""
        self._chunks = 0

    def append(self, tokens: torch.Tensor) -> None:
        """Write the next chunk."""
        self.update(self._chunks, tokens)

    def update(self, index: int, tokens: torch.Tensor) -> None:
        """Write chunk `index`: the next, or the latest again, as each denoising pass does."""
        if index < 0 or index not in (self._chunks - 1, self._chunks):
            raise IndexError(f"chunk {index} is neither the latest nor the next, {self._chunks}")
        memory = self._memory_for(tokens)
        first = index * self.chunk
        for token, slot, count in self._runs(first, first + self.chunk):
            source = tokens.detach().narrow(self.dim, token - first, count)
            memory.narrow(self.dim, slot, count).copy_(source)
        self._chunks = index + 1

    def spans(self) -> list[torch.Tensor]:
        """Return the visible tokens, oldest first, as at most three views."""
        return [
            self._written().narrow(self.dim, slot, count)
            for _, slot, count in self._runs(0, self._chunks * self.chunk)
        ]

    def ordered(self) -> torch.Tensor:
        """Return a copy of the visible tokens, oldest first."""
        return torch.cat(self.spans() or [self.unordered()], self.dim)

    def unordered(self) -> torch.Tensor:
        """Return the visible tokens as one view, in the order of their slots.

        Attention does not depend on the order of its keys, so this is all that it needs.
        """
        return self._written().narrow(self.dim, 0, len(self))

    def positions(self) -> torch.Tensor:
        """Return the place in `ordered` of each token of `unordered`, for position encodings."""
        places = torch.arange(len(self), device=self._written().device)
        pushed_out = self._chunks * self.chunk - len(self)
        if pushed_out and self.window:
            places[self.sink :] = places[self.sink :].roll(pushed_out % self.window)
        return places

    def _runs(self, first: int, end: int) -> list[tuple[int, int, int]]:
        """Return (token, slot, count) for what stays of tokens first..end, once end is written."""
        runs = []
        if first < min(end, self.sink):
            runs.append((first, first, min(end, self.sink) - first))
        token = max(first, self.sink, end - self.window)
        while token < end:
            place = (token - self.sink) % self.window
            count = min(end - token, self.window - place)
            runs.append((token, self.sink + place, count))
            token += count
        return runs

    def _memory_for(self, tokens: torch.Tensor) -> torch.Tensor:
        shape = list(tokens.shape)
        if shape[self.dim] != self.chunk:
            raise ValueError(f"a chunk has {self.chunk} tokens on axis {self.dim}, not {shape}")
        shape[self.dim] = self.sink + self.window
        memory = self._memory
        if memory is None or (list(memory.shape), memory.dtype) != (shape, tokens.dtype):
            if memory is not None and self._chunks:
                raise ValueError(
                    f"a {tokens.dtype} chunk of shape {list(tokens.shape)} does not fit "
                    f"a {memory.dtype} cache of shape {list(memory.shape)}"
                )
            memory = self._memory = tokens.new_empty(shape)
        return memory

    def _written(self) -> torch.Tensor:
        if self._memory is None:
            raise RuntimeError("the cache has no shape until its first chunk is written")
        return self._memory
