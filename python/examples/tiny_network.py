"""The transformer behind `tiny`: from one tick of a game it predicts the next.

A tick is three tokens, each the sum of two fields' embeddings:

    (key, paddle)  (ball x, ball y)  (gem, score)

No field holds a speed, so motion can only be read from earlier ticks. The three
rules of the world are the first three tokens, and never appear again.
"""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

# The Go binary embeds this folder, so both versions read the same files.
ASSETS = Path(__file__).resolve().parents[2] / "internal/models/tiny/assets"

SINK, WINDOW, CHUNK = 3, 10, 3
LAYERS, WIDTH, HEADS = 3, 64, 4
FIELD_SIZES = (3, 20, 24, 14, 8, 11)
VALUES = max(FIELD_SIZES)
RULES = {"sides": ("walls", "portals"), "floor": ("grip", "ice"), "keys": ("normal", "mirrored")}

# Takes a layer's number, its queries, keys and values as [..., heads, tokens, width],
# and its bias as [heads, distances]. Training looks along a sequence, and play into a cache.
Attend = Callable[[int, Tensor, Tensor, Tensor, Tensor], Tensor]


def tick_tokens(fields: Tensor) -> Tensor:
    """Turn fields [..., 6] into embedding ids [..., 3, 2]."""
    ids = fields + VALUES * torch.arange(len(FIELD_SIZES))
    return ids.reshape(*fields.shape[:-1], CHUNK, 2)


def rule_tokens(rules: Tensor) -> Tensor:
    """Turn rules [..., 3], each 0 or 1, into embedding ids [..., 3, 2]."""
    ids = len(FIELD_SIZES) * VALUES + 2 * torch.arange(len(RULES)) + rules
    return torch.stack([ids, ids], dim=-1)


def attention(
    queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, distances: Tensor
) -> Tensor:
    """Attend by a table of distances [..., queries, keys]. A negative one hides its key."""
    offsets = bias[:, distances.clamp(min=0)].masked_fill(distances < 0, -torch.inf).movedim(0, -3)
    scores: Tensor = queries @ keys.transpose(-1, -2) * (WIDTH // HEADS) ** -0.5
    return (scores + offsets).softmax(dim=-1) @ values


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm = nn.RMSNorm(WIDTH, eps=1e-5)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        # Positions count visible tokens, so this table never runs out.
        self.distance_bias = nn.Parameter(torch.randn(HEADS, SINK + WINDOW))
        self.out = nn.Linear(WIDTH, WIDTH, bias=False)
        self.mlp_norm = nn.RMSNorm(WIDTH, eps=1e-5)
        self.up = nn.Linear(WIDTH, 4 * WIDTH)
        self.down = nn.Linear(4 * WIDTH, WIDTH, bias=False)

    def forward(self, x: Tensor, layer: int, attend: Attend) -> Tensor:
        heads = self.qkv(self.attention_norm(x)).unflatten(-1, (3 * HEADS, -1)).transpose(-2, -3)
        queries, keys, values = heads.chunk(3, dim=-3)
        mixed = attend(layer, queries, keys, values, self.distance_bias)
        x = x + self.out(mixed.transpose(-2, -3).flatten(-2))
        change: Tensor = self.down(self.up(self.mlp_norm(x)).relu())
        return x + change


class Network(nn.Module):
    impossible: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(FIELD_SIZES) * VALUES + 2 * len(RULES), WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(LAYERS))
        self.norm = nn.RMSNorm(WIDTH, eps=1e-5)
        self.head = nn.Linear(WIDTH, 2 * VALUES, bias=False)
        # Added to the logits, this rules out values that a field cannot take.
        too_large = torch.arange(VALUES) >= torch.tensor(FIELD_SIZES)[:, None]
        self.register_buffer("impossible", -1e4 * too_large)

    def forward(self, tokens: Tensor, attend: Attend) -> Tensor:
        """Turn ids [..., 3 * ticks, 2] into the next ticks' logits [..., ticks, 6, VALUES]."""
        x = self.embedding(tokens).sum(dim=-2)
        for layer, block in enumerate(self.blocks):
            x = block(x, layer, attend)
        logits: Tensor = self.head(self.norm(x))
        return logits.reshape(*tokens.shape[:-2], -1, len(FIELD_SIZES), VALUES)
