"""Paints the ticks that `tiny` predicts, three frames for each. It knows no rule of the game."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tiny_network import ASSETS

WIDTH, HEIGHT, CELL, COLUMNS, FRAMES = 832, 480, 32, 24, 3

# The x, y, width and height of each sprite on the sheet.
Box = tuple[int, int, int, int]
SIDES = [(32 * i, 0, 32, HEIGHT) for i in range(2)]
PADDLES = [(64, 64 * i, 192, 64) for i in range(4)]
GEM, STAR = (64, 256, 128, 64), (192, 256, 48, 48)
BALLS = [(256, 64 * i, 64, 64) for i in range(4)]
BURSTS = [(320, 128 * i, 128, 128) for i in range(FRAMES)]


class State(NamedTuple):
    paddle: int
    x: int
    y: int
    gem: int
    score: int


def star_centre(point: int) -> tuple[int, int]:
    return 236 + 40 * point, 96


def between(before: int, after: int, frame: int) -> int:
    """Return the pixel at the middle of a cell, part of the way from one to another."""
    return ((before + 1) * (FRAMES - 1 - frame) + (after + 1) * (frame + 1)) * CELL // FRAMES + 16


class Art:
    def __init__(self) -> None:
        self.background = np.asarray(Image.open(ASSETS / "background.png"))
        self.sheet = np.asarray(Image.open(ASSETS / "sprites.png")).astype(np.uint16)

    def paint(self, frame: NDArray[np.uint8], sprites: list[tuple[Box, int, int]]) -> None:
        """Paint sprites, given with their centres, over the background."""
        frame[:] = self.background
        for (u, v, width, height), x, y in sprites:
            left, top = x - width // 2, y - height // 2
            cut_x, cut_y = max(-left, 0), max(-top, 0)
            below = frame[top + cut_y : max(top + height, 0), left + cut_x : max(left + width, 0)]
            sprite = self.sheet[v + cut_y :, u + cut_x :][: below.shape[0], : below.shape[1]]
            alpha = sprite[..., 3:]
            below[:] = (sprite[..., :3] * alpha + below * (255 - alpha) + 127) // 255


class Scene:
    """One player's view."""

    def __init__(self, art: Art, rules: list[int]) -> None:
        self.art = art
        self.portals, self.paddle = rules[0], PADDLES[rules[1] + 2 * rules[2]]
        # Where the ball was in the latest frames, newest first.
        self.trail: deque[tuple[int, int]] = deque(maxlen=2 * len(BALLS) - 1)

    def frames(self, before: State, after: State) -> NDArray[np.uint8]:
        if abs(after.x - before.x) == COLUMNS - 1:
            before = before._replace(x=COLUMNS if before.x == 0 else -1)
        if abs(after.y - before.y) > 1:
            before = before._replace(x=after.x, y=after.y)
        frames = np.empty((FRAMES, HEIGHT, WIDTH, 3), np.uint8)
        for frame in range(FRAMES):
            self.art.paint(frames[frame], self.sprites(before, after, frame))
        return frames

    def sprites(self, before: State, after: State, frame: int) -> list[tuple[Box, int, int]]:
        x, y = between(before.x, after.x, frame), between(before.y, after.y, frame)
        self.trail.appendleft((x, y))
        sprites = [(STAR, *star_centre(point)) for point in range(after.score)]
        sprites.append((GEM, 80 + 96 * after.gem, 18))
        if after.gem != before.gem:
            sprites.append((BURSTS[frame], 80 + 96 * before.gem, 18))
        sprites.append((self.paddle, between(before.paddle, after.paddle, frame) + 2 * CELL, 422))
        ages = range(0, len(self.trail), 2)
        sprites += [(BALLS[age // 2], *self.trail[age]) for age in reversed(ages)]
        if self.portals:
            sprites.append((BALLS[0], x + COLUMNS * CELL * (1 if x < WIDTH // 2 else -1), y))
        return sprites + [(SIDES[self.portals], edge, HEIGHT // 2) for edge in (16, WIDTH - 16)]
