"""Splits each frame among the ranks, as context parallelism splits its tokens.

worldtick serve -- torchrun --nproc-per-node 2 ranks.py

Every rank runs the same methods with the same arguments. Only rank 0's frames are used.
"""

import torch
import torch.distributed as dist

import worldtick

WIDTH, HEIGHT = 640, 360


class Stripes(worldtick.Model):
    info = worldtick.Info(
        name="ranks",
        description="Each rank draws one stripe. Turn or walk to move them.",
        width=WIDTH,
        height=HEIGHT,
        fps=16,
        frames=4,
        layout="tchw",
        keys={"w": "Forward", "s": "Back", "a": "Turn left", "d": "Turn right"},
        camera=worldtick.Camera(),
    )

    def load(self) -> None:
        if not dist.is_initialized() or HEIGHT % dist.get_world_size():
            raise RuntimeError(f"start this under torchrun, with ranks that divide {HEIGHT}")
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.hue = torch.arange(3, device=self.device).view(3, 1, 1) * (1 + dist.get_rank())

    def step(self, step: worldtick.Step) -> torch.Tensor:
        poses = torch.from_numpy(step.poses).to(self.device)
        yaw, forward = torch.atan2(poses[:, 0, 2], poses[:, 2, 2]), poses[:, 2, 3]
        shift = 8 * (yaw + forward).view(-1, 1, 1, 1)
        row = (torch.arange(WIDTH, device=self.device) / 40 + shift + self.hue).sin()
        stripe = row.repeat(1, 1, HEIGHT // dist.get_world_size(), 1)
        stripes = [torch.empty_like(stripe) for _ in range(dist.get_world_size())]
        with step.stage("gather"):
            dist.all_gather(stripes, stripe)
        return torch.cat(stripes, dim=2)


if __name__ == "__main__":
    worldtick.serve(Stripes())
