"""A key-value cache for torch that never moves a token."""

import sys

import torch
from torch import Tensor

# torch.compile makes a graph of its own for sizes 0 and 1.
_SIZE_BIAS = 2
# It is public from torch 2.3.
_compiling = getattr(torch.compiler, "is_compiling", None) or torch._utils.is_compiling


class RingCache:
    """Keeps the first `sink` tokens of a rollout and the newest `window` of the rest.

    A write costs one chunk's copy, whatever the window's size, and the sizes need not divide.
    One cache holds one tensor: use one for keys and one for values, or stack them.
    Its memory takes the other axes, the dtype and the device of the first chunk.

    It works under `torch.compile(fullgraph=True)` and in CUDA graphs, where it takes its slots
    from a counter on the device. `padded` and `mask` keep one shape while the cache fills.
    """

    def __init__(self, *, sink: int, window: int, chunk: int, dim: int = -2) -> None:
        """Sizes are in tokens, which lie along axis `dim`."""
        if sink < 0 or window < 0 or not 0 < chunk <= sink + window:
            raise ValueError(
                f"sink {sink}, window {window}, chunk {chunk}: none may be negative, "
                "and a chunk must have from 1 to sink + window tokens"
            )
        self.sink, self.window, self.chunk, self.dim = sink, window, chunk, dim
        self._memory: Tensor | None = None
        # The cursor is the next chunk's index and the count of tokens so far. The device has it
        # for graphs. The host has it as the sizes of an empty tensor, since torch.compile would
        # make a new graph for each value of an int.
        self._on_device = torch.zeros(2, dtype=torch.int64)
        self._on_host = _as_sizes(0, 0)
        self._replayed = False
        """A graph may move the device's cursor and not the host's."""
        self._indexed_on_device = False
        self._oldest = 0
        """The first chunk that can be written again."""
        self._hole: int | None = None
        """The chunk that was rewound after it had pushed tokens out."""

    def __len__(self) -> int:
        """Return how many tokens are visible."""
        return self._length()

    def reserve(self, like: Tensor) -> None:
        """Allocate for chunks like this one, so that the first write need not, as in a graph."""
        shape = list(like.shape)
        if shape[self.dim] != self.chunk:
            raise ValueError(f"a chunk has {self.chunk} tokens on axis {self.dim}, not {shape}")
        shape[self.dim] = self.sink + self.window
        memory = self._memory
        if memory is not None and (list(memory.shape), memory.dtype) == (shape, like.dtype):
            return
        if memory is not None and self._cursor()[1]:
            raise ValueError(
                f"a {like.dtype} chunk of shape {list(like.shape)} does not fit "
                f"a {memory.dtype} cache of shape {list(memory.shape)}"
            )
        if _capturing():
            raise RuntimeError("call reserve before the capture: each replay would clear the cache")
        # What is made under inference_mode cannot be written outside it.
        with torch.inference_mode(False):
            self._memory = torch.zeros(shape, dtype=like.dtype, device=like.device)
            self._on_device = self._on_device.to(like.device, copy=True)
        if not _tracing() and "torch._dynamo" in sys.modules:
            # Or mode="reduce-overhead" would refuse a graph that writes to them.
            torch._dynamo.mark_static_address(self._memory, guard=False)
            torch._dynamo.mark_static_address(self._on_device, guard=False)

    def append(self, tokens: Tensor) -> None:
        """Write the next chunk."""
        if _tracing():
            self._trace_write(None, tokens)
        else:
            self.update(self._cursor()[0], tokens)

    def update(self, index: int | Tensor, tokens: Tensor) -> None:
        """Write chunk `index`: the next, or the latest again, as each denoising pass does.

        In a CUDA graph the index must be a tensor on the device. No graph checks its value.
        """
        if _tracing():
            self._trace_write(index, tokens)
            return
        index, (chunks, end) = int(index), self._cursor()
        if index < self._oldest or index not in (chunks - 1, chunks):
            raise IndexError(f"chunk {index} is neither the latest nor the next, {chunks}")
        self.reserve(tokens)
        first = end + (index - chunks) * self.chunk
        with torch.inference_mode():
            for token, slot, count in self._runs(first, first + self.chunk):
                source = tokens.narrow(self.dim, token - first, count)
                self.padded().narrow(self.dim, slot, count).copy_(source)
        if index == chunks:
            self._move(chunks + 1, end + self.chunk)

    def rewind(self) -> None:
        """Undo the latest chunk, for `Rollout.rewind`. It copies nothing.

        The tokens that the chunk pushed out are gone, so write it again before you read.
        """
        chunks, end = self._cursor()
        if chunks == self._oldest or chunks == self._hole:
            raise IndexError("only the latest chunk can be rewound, and there is none")
        self._hole = chunks - 1 if self.window and end > self.sink + self.window else None
        self._move(chunks - 1, end - self.chunk)

    def clear_window(self, *, next_index: int | None = None) -> None:
        """Forget all but the sink, such as to encode the window again under a new prompt.

        The numbering of chunks goes on, or goes back to `next_index`.
        """
        chunks, end = self._cursor()
        self._oldest, self._hole = chunks if next_index is None else next_index, None
        self._move(self._oldest, min(end, self.sink))

    def reset(self) -> None:
        """Forget every token, and keep the memory."""
        self._oldest, self._hole, self._indexed_on_device = 0, None, False
        self._move(0, 0)
        if self._memory is not None:
            # No mask hides a NaN that the last rollout left.
            with torch.inference_mode():
                self._memory.zero_()

    def unordered(self) -> Tensor:
        """Return the visible tokens as one view, in the order of their slots.

        Attention does not depend on the order of its keys, so this is all that it needs.
        """
        return self.padded().narrow(self.dim, 0, self._readable())

    def padded(self) -> Tensor:
        """Return every slot, filled or not. Attend to it with `mask`."""
        if self._memory is None:
            raise RuntimeError("the cache has no shape until its first chunk is written")
        return self._memory

    def mask(self) -> Tensor:
        """Return [1, slots]: which slots of `padded` hold a token, as `attn_mask` takes it."""
        if not _tracing():
            self._readable()
        return (self._slots(self.sink + self.window) < self._on_device[1])[None]

    def positions(self, *, padded: bool = False) -> Tensor:
        """Return the place in `ordered` of each token of `unordered`, or of `padded`."""
        return self._rolled(self.sink + self.window if padded else self._readable(), -1)

    def ordered(self) -> Tensor:
        """Return a copy of the visible tokens, oldest first."""
        if _tracing():
            return self.padded().index_select(self.dim, self._rolled(self._readable(), 1))
        return torch.cat(self.spans() or [self.unordered()], self.dim)

    def spans(self) -> list[Tensor]:
        """Return the visible tokens, oldest first, as at most three views. Not for a graph."""
        if _tracing():
            raise RuntimeError("spans move with each chunk; in a graph use unordered or ordered")
        self._readable()
        runs = self._runs(0, self._cursor()[1])
        return [self.padded().narrow(self.dim, slot, count) for _, slot, count in runs]

    def _cursor(self) -> tuple[int, int]:
        if not _tracing() and self._replayed:
            self._on_host, self._indexed_on_device = _as_sizes(*self._on_device.tolist()), False
        chunks, end, _ = self._on_host.shape
        return chunks - _SIZE_BIAS, end - _SIZE_BIAS

    def _move(self, chunks: int, end: int) -> None:
        self._on_host = _as_sizes(chunks, end)
        with torch.inference_mode():
            self._on_device[0].fill_(chunks)
            self._on_device[1].fill_(end)

    def _length(self) -> int:
        return min(self._cursor()[1], self.sink + self.window)

    def _readable(self) -> int:
        """Return the length, unless a view of that length would be wrong."""
        length = self._length()
        if not _tracing() and self._cursor()[0] == self._hole:
            raise RuntimeError("after rewind, write the chunk again before you read the cache")
        if (self._indexed_on_device or _capturing()) and length < self.sink + self.window:
            raise RuntimeError(
                "this graph cannot grow with the cache; use padded and mask, or fill it first"
            )
        return length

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

    def _trace_write(self, index: int | Tensor | None, tokens: Tensor) -> None:
        """Write with no branch on the cursor and no slot from the host."""
        if index is not None and not isinstance(index, Tensor) and _capturing():
            raise TypeError("a CUDA graph would replay this index; use append, or pass a tensor")
        self.reserve(tokens)
        chunks, end = self._on_device.unbind()
        added = 1 if index is None else index + 1 - chunks
        cursor = torch.stack([(chunks + added).reshape(()), (end + added * self.chunk).reshape(())])
        self._scatter(cursor[1], tokens.detach())
        self._on_device.copy_(cursor)
        self._replayed = True
        if isinstance(index, Tensor):
            self._indexed_on_device = True
        else:
            known_chunks, known_end = self._cursor()
            more = 1 if index is None else index + 1 - known_chunks
            self._on_host = _as_sizes(known_chunks + more, known_end + more * self.chunk)

    def _scatter(self, end: Tensor, tokens: Tensor) -> None:
        memory, first = self.padded(), end - self.chunk
        if self.chunk <= self.window:
            token = first + self._slots(self.chunk)
            slots = torch.where(
                token < self.sink, token, self.sink + (token - self.sink) % self.window
            )
            memory.index_copy_(self.dim, slots, tokens)
            return
        # Tokens of one chunk would compete for a slot, so each slot picks its own.
        slots = self._slots(self.sink + self.window)
        newest = end - 1 - (end - 1 - slots) % max(self.window, 1)
        token = torch.where(slots < self.sink, slots, newest)
        fresh = (slots < end) & (token >= first)
        picked = tokens.index_select(self.dim, (token - first).clamp(0, self.chunk - 1))
        along_dim = [-1 if axis == self.dim % memory.ndim else 1 for axis in range(memory.ndim)]
        memory.copy_(torch.where(fresh.view(along_dim), picked, memory))

    def _rolled(self, length: int, direction: int) -> Tensor:
        """Return 0..length, with the window's part turned by the count of tokens pushed out."""
        slots = self._slots(length)
        pushed_out = (self._on_device[1] - self.sink - self.window).clamp(min=0)
        turned = (slots - self.sink + direction * pushed_out) % max(self.window, 1)
        return torch.where(slots < self.sink, slots, self.sink + turned)

    def _slots(self, count: int) -> Tensor:
        return torch.arange(count, device=self.padded().device)


def _as_sizes(chunks: int, end: int) -> Tensor:
    return torch.empty(chunks + _SIZE_BIAS, end + _SIZE_BIAS, 0, device="cpu")


def _capturing() -> bool:
    if _compiling():
        return False
    in_use: bool = torch.cuda.is_initialized()  # type: ignore[no-untyped-call]
    return in_use and torch.cuda.is_current_stream_capturing()


def _tracing() -> bool:
    """Say whether tensor operations are being recorded, to run again without this code."""
    if _compiling():
        return True
    return _capturing() or torch._C._is_tracing() or torch._C._len_torch_dispatch_stack() > 0
