"""A bat-and-ball game in which a transformer, and no game code, decides what happens next.

worldtick serve -- python tiny.py

It needs torch, safetensors and Pillow. `--model tiny` runs the same weights in Go.
"""

from collections.abc import Sequence

import torch
from safetensors.torch import load_file
from tiny_network import (
    ASSETS,
    CHUNK,
    LAYERS,
    RULES,
    SINK,
    WINDOW,
    Network,
    attention,
    rule_tokens,
    tick_tokens,
)
from tiny_picture import FRAMES, HEIGHT, WIDTH, Art, Scene, State
from torch import Tensor

import worldtick
from worldtick.cache import RingCache

KEYS = {"a": 0, "d": 2}
NO_KEY = 1
LATEST_CHUNK = torch.arange(-CHUNK, 0)


class Stream:
    """One player's past: a ring cache for each layer."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.caches = [RingCache(sink=SINK, window=WINDOW, chunk=CHUNK) for _ in range(LAYERS)]

    def feed(self, tokens: Tensor) -> Tensor:
        """Return the logits [6, VALUES] of the tick after this chunk."""
        return feed([self], tokens[None])[0]


@torch.inference_mode()
def feed(streams: Sequence[Stream], tokens: Tensor) -> Tensor:
    """Give each stream its next chunk, in one forward pass. Return logits [streams, 6, VALUES]."""
    distances = Tensor()

    def attend(layer: int, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        nonlocal distances
        caches = [stream.caches[layer] for stream in streams]
        for cache, pair in zip(caches, torch.stack([keys, values], dim=1), strict=True):
            cache.append(pair)
        if layer == 0:
            # Tokens stay where they were written; positions() says in which order they came.
            # An empty slot lies ahead of the newest token, so attention hides it.
            newest = torch.tensor([len(cache) for cache in caches])[:, None] + LATEST_CHUNK
            positions = torch.stack([cache.positions(padded=True) for cache in caches])
            distances = newest[:, :, None] - positions[:, None]
        # Padding gives caches of different ages one shape.
        keys, values = torch.stack([cache.padded() for cache in caches], dim=1)
        return attention(queries, keys, values, bias, distances)

    logits: Tensor = streams[0].network(tokens, attend)
    return logits[:, 0]


class Game(worldtick.Rollout):
    def __init__(self, network: Network, art: Art, rules: list[int]) -> None:
        self.stream, self.scene = Stream(network), Scene(art, rules)
        self.state = State(paddle=10, x=4, y=1, gem=5, score=0)
        # This is the only time that the network hears the rules. They stay in the sink.
        self.stream.feed(rule_tokens(torch.tensor(rules)))

    def fields(self, step: worldtick.Step) -> list[int]:
        # The latest key of the window counts, so that a short tap is not lost.
        pressed = [KEYS[key] for segment in step.segments for key in segment.keys]
        return [pressed[-1] if pressed else NO_KEY, *self.state]

    def advance(self, step: worldtick.Step, state: State) -> worldtick.Frames:
        self.before, self.trail_before = self.state, self.scene.trail.copy()
        self.state = state
        step.fields["score"] = state.score
        with step.stage("paint"):
            return self.scene.frames(self.before, state)

    def rewind(self) -> None:
        self.state, self.scene.trail = self.before, self.trail_before
        for cache in self.stream.caches:
            cache.rewind()


class Tiny(worldtick.Model):
    info = worldtick.Info(
        name="tiny",
        description="Bounce the ball onto the pink gem. A small transformer decides every move.",
        width=WIDTH,
        height=HEIGHT,
        fps=30,
        frames=FRAMES,
        layout="thwc",
        keys={"a": "Left", "d": "Right"},
        start_inputs=[
            worldtick.ChoiceInput(name, name.capitalize(), choices=choices)
            for name, choices in RULES.items()
        ],
        max_rollouts=64,
    )

    def load(self) -> None:
        torch.set_num_threads(1)
        self.network, self.art = Network(), Art()
        self.network.load_state_dict(load_file(ASSETS / "tiny.safetensors"))

    def reset(self, start: worldtick.Start) -> Game:
        rules = [choices.index(start.text(name)) for name, choices in RULES.items()]
        return Game(self.network, self.art, rules)

    def step_batch(
        self, rollouts: Sequence[Game], steps: Sequence[worldtick.Step]
    ) -> list[worldtick.Frames]:
        """Step every player who is due. A game has no `step`, so one alone comes here too."""
        pairs = list(zip(rollouts, steps, strict=True))
        with steps[0].stage("network"):
            tokens = tick_tokens(torch.tensor([game.fields(step) for game, step in pairs]))
            logits = feed([game.stream for game in rollouts], tokens) + self.network.impossible
        states = logits[:, 1:].argmax(dim=-1).tolist()
        return [game.advance(step, State(*states.pop(0))) for game, step in pairs]


if __name__ == "__main__":
    worldtick.serve(Tiny())
