"""A worker for several players, whose every step of 750 ms of video takes 300 ms."""

import time

import numpy as np

import worldtick

VIDEO = np.broadcast_to(np.arange(320, dtype=np.uint8)[:, None], (12, 192, 320, 3)).copy()


class Rollout(worldtick.Rollout):
    """Has no state."""

    def step(self, step: worldtick.Step) -> worldtick.Frames:
        """Sleep as a model waits for its GPU."""
        time.sleep(0.3)
        return VIDEO


class Sleeper(worldtick.Model):
    """Holds more rollouts than it has time for."""

    info = worldtick.Info(
        name="sleeper", width=320, height=192, fps=16, frames=12, layout="thwc", max_rollouts=3
    )

    def reset(self, start: worldtick.Start) -> Rollout:
        """Begin a world."""
        return Rollout()


worldtick.serve(Sleeper())
