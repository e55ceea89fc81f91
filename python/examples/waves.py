"""Ripples that you steer with w, a, s and d: worldtick serve -- python waves.py."""

import torch

import worldtick


class Waves(worldtick.Model):
    info = worldtick.Info(
        name="waves",
        width=640,
        height=360,
        fps=24,
        frames=4,
        keys={"w": "Up", "a": "Left", "s": "Down", "d": "Right"},
    )

    def reset(self, start: worldtick.Start) -> None:
        self.x, self.y, self.time = torch.arange(640) - 320, torch.arange(360)[:, None] - 180, 0

    def step(self, step: worldtick.Step) -> torch.Tensor:
        frames = []
        for w, a, s, d in zip(*map(step.held, "wasd"), strict=True):
            self.x, self.y = self.x + 6 * (int(a) - int(d)), self.y + 6 * (int(w) - int(s))
            self.time += 1
            phase = (self.x**2 + self.y**2).sqrt() / 12 - self.time / 4
            frames.append(torch.stack([(phase + shift).sin() for shift in (0, 0.6, 1.2)]))
        return torch.stack(frames)  # in -1..1, on any device


if __name__ == "__main__":
    worldtick.serve(Waves())
