"""The game that `tiny` learns from. Only training runs these rules; play never does."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

COLUMNS, PADDLE_WIDTH, GEMS, TOP_SCORE = 24, 5, 8, 10
LAST_PADDLE = COLUMNS - PADDLE_WIDTH
# The ball bounces on the row above the paddle, and is lost two rows further down.
BOUNCE_ROW, PIT_ROW = 11, 13
SERVE_X, SERVE_Y, START_PADDLE, START_GEM = 4, 1, 10, 5


class Games:
    """Many games side by side, each under its own rules and from its own state."""

    def __init__(self, random: np.random.Generator, count: int) -> None:
        self.rules = random.integers(2, size=(count, 3))
        # One in ten starts as play does. The others start anywhere, so that rare states are common.
        self.fresh = random.random(count) < 0.1

        def start(fresh: int, low: int, high: int) -> Ints:
            return np.where(self.fresh, fresh, random.integers(low, high, size=count))

        self.paddle = start(START_PADDLE, 0, LAST_PADDLE + 1)
        self.slide = start(0, -1, 2)
        self.x, self.y = start(SERVE_X, 0, COLUMNS), start(SERVE_Y, 0, PIT_ROW)
        self.dx = start(1, -1, 2)
        self.dy = np.where(self.y > BOUNCE_ROW, 1, 2 * start(1, 0, 2) - 1)
        self.score = start(0, 0, TOP_SCORE + 1)
        # Half of the gems lie where the ball is heading, or hits would be too rare to learn.
        aimed = ~self.fresh & (random.random(count) < 0.5)
        self.gem = np.where(aimed, self.x_after(self.y) // 3, start(START_GEM, 0, GEMS))

    def x_after(self, ticks: Ints) -> Ints:
        """Return the ball's column after some ticks of free flight."""
        x = self.x + self.dx * ticks
        last = COLUMNS - 1
        return np.where(self.rules[:, 0] == 1, x % COLUMNS, last - abs(x % (2 * last) - last))

    def fields(self, key: Ints) -> Ints:
        return np.stack([key + 1, self.paddle, self.x, self.y, self.gem, self.score], axis=-1)

    def tick(self, key: Ints) -> None:
        """Move on under a key: -1 for left, 0 for none, 1 for right."""
        portals, ice, mirrored = self.rules.T == 1
        lost = self.y == PIT_ROW
        won = (self.y == 0) & (self.x // 3 == self.gem)
        self.score = np.clip(self.score + won - lost, 0, TOP_SCORE)
        self.gem = np.where(won, (5 * self.gem + 3) % GEMS, self.gem)

        off_centre = self.x - self.paddle - PADDLE_WIDTH // 2
        hit = (self.y == BOUNCE_ROW) & (self.dy > 0) & (abs(off_centre) <= PADDLE_WIDTH // 2)
        dx = np.where(hit, np.sign(off_centre), self.dx)
        dx = np.where(~portals & ((self.x + dx < 0) | (self.x + dx >= COLUMNS)), -dx, dx)
        dy = np.where(hit, -1, np.where(self.y == 0, 1, self.dy))
        self.x, self.dx = np.where(lost, SERVE_X, (self.x + dx) % COLUMNS), np.where(lost, 1, dx)
        self.y, self.dy = np.where(lost, SERVE_Y, self.y + dy), dy

        push = np.where(ice & (key == 0), self.slide, np.where(mirrored, -key, key))
        paddle = np.clip(self.paddle + push, 0, LAST_PADDLE)
        self.paddle, self.slide = paddle, paddle - self.paddle


def play(random: np.random.Generator, count: int, ticks: int) -> tuple[Games, Ints]:
    """Play games with mixed skill, and return them with their fields [count, ticks, 6]."""
    games = Games(random, count)
    skill = random.choice([0.0, 0.6, 1.0], size=count)
    restless = random.choice([0.05, 0.3, 0.8], size=count)
    aim = random.integers(-1, PADDLE_WIDTH + 1, size=count)
    whim = random.integers(-1, 2, size=count)
    history = []
    for _ in range(ticks):
        whim = np.where(random.random(count) < restless, random.integers(-1, 2, size=count), whim)
        chase = np.sign(games.x_after(BOUNCE_ROW - games.y) - aim - games.paddle)
        chase = np.where(games.rules[:, 2] == 1, -chase, chase)
        key = np.where((games.dy > 0) & (random.random(count) < skill), chase, whim)
        history.append(games.fields(key))
        games.tick(key)
    return games, np.stack(history, axis=1)
