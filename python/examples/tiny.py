"""A bat-and-ball game in which a transformer, and no game code, decides what happens next.

worldtick serve -- python tiny.py

It needs torch, safetensors and Pillow. `--model tiny` runs the same weights in Go.
"""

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


class Stream:
    """Feeds the network a chunk at a time, through one ring cache for each layer."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.caches = [RingCache(sink=SINK, window=WINDOW, chunk=CHUNK) for _ in range(LAYERS)]

    @torch.inference_mode()
    def feed(self, tokens: Tensor) -> Tensor:
        """Return the logits [6, VALUES] of the tick after this chunk."""
        logits: Tensor = self.network(tokens, self.attend)
        return logits[0]

    def attend(
        self, layer: int, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor
    ) -> Tensor:
        cache = self.caches[layer]
        cache.append(torch.stack([keys, values]))
        # Tokens stay where they were written; positions() says in which order they came.
        keys, values = cache.unordered()
        newest = torch.arange(len(cache) - CHUNK, len(cache))
        return attention(queries, keys, values, bias, newest[:, None] - cache.positions())


class Game(worldtick.Rollout):
    def __init__(self, network: Network, art: Art, rules: list[int]) -> None:
        self.stream, self.scene = Stream(network), Scene(art, rules)
        self.state = State(paddle=10, x=4, y=1, gem=5, score=0)
        # This is the only time that the network hears the rules. They stay in the sink.
        self.stream.feed(rule_tokens(torch.tensor(rules)))

    def step(self, step: worldtick.Step) -> worldtick.Frames:
        # The latest key of the window counts, so that a short tap is not lost.
        pressed = [KEYS[key] for segment in step.segments for key in segment.keys]
        with step.stage("network"):
            fields = torch.tensor([pressed[-1] if pressed else NO_KEY, *self.state])
            logits = self.stream.feed(tick_tokens(fields)) + self.stream.network.impossible
        before, self.state = self.state, State(*logits[1:].argmax(dim=-1).tolist())
        step.fields["score"] = self.state.score
        with step.stage("paint"):
            return self.scene.frames(before, self.state)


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


if __name__ == "__main__":
    worldtick.serve(Tiny())
