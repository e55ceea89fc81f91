"""A small correct model, and copies of it with one bug each.

worldtick-sim fuzz --runs 100 -- python bugs.py SharedCache
"""

import copy
import os
import sys
import time
import zlib
from collections import deque
from dataclasses import replace
from functools import lru_cache

import numpy as np

import worldtick

WIDTH, HEIGHT = 64, 48
Y, X = np.indices((HEIGHT, WIDTH, 1), np.float32, sparse=True)[:2]


def encode(prompt):
    return np.random.default_rng(zlib.crc32(prompt.encode())).uniform(-1, 1, 3).astype(np.float32)


class World(worldtick.Rollout):
    """Each frame is drawn from a position, a prompt, noise, and the mean of the last few frames."""

    def __init__(self, model, start):
        self.model, self.rng = model, np.random.default_rng(start.seed)
        self.cache = deque(maxlen=6)
        self.x = self.y = self.time = 0
        self.style = encode(start.text("scene"))
        self.tint = encode(model.info.prompt)

    def set_prompt(self, prompt):
        self.tint = encode(prompt)

    def step(self, step):
        frames = []
        for keys in zip(*map(step.held, "wasd"), strict=True):
            self.move(*map(int, keys))
            frames.append(self.draw(self.fog(step)))
        return np.stack(frames)

    def move(self, w, a, s, d):
        self.x, self.y, self.time = self.x + d - a, self.y + w - s, self.time + 1

    def fog(self, step):
        return step.controls["fog"]

    def noise(self):
        return self.rng.uniform(-0.1, 0.1, 3).astype(np.float32)

    def draw(self, fog):
        ground = np.sin((X + self.x) / 5 + self.style) * np.cos((Y + self.y) / 7)
        context = sum(self.cache) / max(len(self.cache), 1)
        frame = 0.4 * (1 - fog) * ground + (0.2 * self.tint + 0.3 * context + self.noise())
        self.cache.append(frame[0, 0].copy())
        return frame


class Correct(worldtick.Model):
    info = worldtick.Info(
        name="planted",
        width=WIDTH,
        height=HEIGHT,
        fps=16,
        frames=4,
        layout="thwc",
        keys={"w": "Forward", "a": "Left", "s": "Back", "d": "Right"},
        prompt="a field at noon",
        events=[worldtick.TextEvent("night", "Night", "a field at night")],
        controls=[worldtick.NumberInput("fog", between=(0, 0.9))],
        start_inputs=[worldtick.TextInput("scene", default="hills")],
        max_rollouts=2,
    )
    Rollout = World

    def reset(self, start):
        return self.Rollout(self, start)


class Thorough(Correct):
    """Also correct: it rewinds, batches, fails one step, and fills a bounded cache."""

    info = replace(Correct.info, input_policy="rewind", rewinds=True)
    failed = False

    class Rollout(World):
        SAVED = ("rng", "cache", "x", "y", "time")

        def step(self, step):
            if step.index == 9 and not self.model.failed:
                self.model.failed = True
                raise worldtick.Retryable("out of memory")
            self.saved = copy.deepcopy({name: getattr(self, name) for name in self.SAVED})
            self.tint = encode(step.prompt)
            return super().step(step)

        def rewind(self):
            vars(self).update(self.saved)

    def load(self):
        self.latent = lru_cache(20)(lambda seed: np.full(50_000, seed))

    def reset(self, start):
        self.latent(start.seed)
        return super().reset(start)

    def step_batch(self, rollouts, steps):
        return [attempt(rollout, step) for rollout, step in zip(rollouts, steps, strict=True)]


def attempt(rollout, step):
    try:
        return rollout.step(step)
    except worldtick.Retryable as error:
        return error


class SharedCache(Correct):
    cache = deque(maxlen=6)  # noqa: RUF012

    def reset(self, start):
        world = super().reset(start)
        world.cache = self.cache
        world.cache.clear()
        return world


class CacheSurvivesReset(Correct):
    info = replace(Correct.info, max_rollouts=1)

    def load(self):
        self.cache = deque(maxlen=6)

    def reset(self, start):
        world = super().reset(start)
        world.cache = self.cache
        return world


class Unseeded(Correct):
    class Rollout(World):
        def noise(self):
            return np.random.default_rng().uniform(-0.1, 0.1, 3).astype(np.float32)


class SeededOnce(Correct):
    def load(self):
        self.rng = np.random.default_rng(0)

    class Rollout(World):
        def noise(self):
            return self.model.rng.uniform(-0.1, 0.1, 3).astype(np.float32)


class FirstSceneForGood(Correct):
    style = None

    def reset(self, start):
        world = super().reset(start)
        world.style = self.style = world.style if self.style is None else self.style
        return world


class PromptIgnoredAfterReset(Correct):
    info = replace(Correct.info, max_rollouts=1)
    encoded = None

    class Rollout(World):
        def set_prompt(self, prompt):
            if prompt != self.model.encoded:  # which saves the text encoder's time
                self.tint, self.model.encoded = encode(prompt), prompt


class PromptMissedOnFirstStep(Correct):
    class Rollout(World):
        def set_prompt(self, prompt):
            if self.time > 0:
                self.tint = encode(prompt)


class KeyIgnored(Correct):
    class Rollout(World):
        def move(self, w, a, s, d):
            super().move(w, a, 0, d)


class ControlReadOnce(Correct):
    class Rollout(World):
        def fog(self, step):
            return vars(self).setdefault("density", step.controls["fog"])


class TableRunsOut(Correct):
    rotary = np.zeros(1024, np.float32)

    class Rollout(World):
        def draw(self, fog):
            return super().draw(fog) + self.model.rotary[self.time]


class PositionOverflows(Correct):
    class Rollout(World):
        def draw(self, fog):
            with np.errstate(all="ignore"):
                return super().draw(fog) * np.cos(np.float16(self.y) ** 2 * np.float16(1e-4))


class PositionSticks(Correct):
    class Rollout(World):
        def move(self, w, a, s, d):
            self.time += 1
            if np.float16(self.time) + 1 > np.float16(self.time):  # the time step, in half floats
                self.x, self.y = self.x + d - a, self.y + w - s


class DiagonalDividesByZero(Correct):
    class Rollout(World):
        def move(self, w, a, s, d):
            super().move(w, a, s, d)
            if w and d:  # so that a diagonal is no faster
                self.x /= np.sqrt(np.float32(w - d))


class WrongRange(Correct):
    class Rollout(World):
        def step(self, step):
            return (super().step(step) + 1) * 127.5


class CastToBlack(Correct):
    class Rollout(World):
        def step(self, step):
            return ((super().step(step) + 1) / 2).astype(np.uint8)


class KeepsEveryRollout(Correct):
    def load(self):
        self.latents = {}

    def reset(self, start):
        self.latents[start.session, start.generation] = np.zeros((16, HEIGHT, WIDTH), np.float32)
        return super().reset(start)


class RewindForgetsRng(Thorough):
    class Rollout(Thorough.Rollout):
        SAVED = ("cache", "x", "y", "time")


class BatchSharesPrompt(Correct):
    def step_batch(self, rollouts, steps):
        for rollout in rollouts:
            rollout.tint = encode(steps[0].prompt)
        return super().step_batch(rollouts, steps)


class Dies(Correct):
    info = replace(Correct.info, warmup_chunks=1)

    class Rollout(World):
        def move(self, w, a, s, d):
            if d:
                print("last words of", os.getpid())
                self.end()
            super().move(w, a, s, d)

        def end(self):
            os._exit(3)


class Hangs(Dies):
    class Rollout(Dies.Rollout):
        def end(self):
            time.sleep(3600)


if __name__ == "__main__":
    worldtick.serve(globals()[sys.argv[1]]())
