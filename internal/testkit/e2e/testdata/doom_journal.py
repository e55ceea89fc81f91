"""The Doom example, which also writes a line about each step to the file in its argument."""

import hashlib
import json
import sys

import doom
import numpy as np

import worldtick


class Player(doom.Player):
    def __init__(self, level: str, seed: int) -> None:
        super().__init__(level, seed)
        self.seed = seed

    def step(self, step: worldtick.Step) -> worldtick.Frames:
        frames = np.asarray(super().step(step))
        line = {"seed": self.seed, "frames": hashlib.sha256(frames.tobytes()).hexdigest()}
        with open(sys.argv[1], "a") as journal:
            print(json.dumps({**line, **step.fields}), file=journal)
        return frames


class Doom(doom.Doom):
    def reset(self, start: worldtick.Start) -> Player:
        return Player(doom.LEVELS[start.text("level")], start.seed)


worldtick.serve(Doom())
