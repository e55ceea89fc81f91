"""The stand-in as a worldtick worker."""

from standin import StandIn

import worldtick


class Served(worldtick.Model):
    """Has the one method that the rewind policy asks for."""

    def __init__(self) -> None:
        self.model = StandIn()
        shape = self.model.workload
        self.info = worldtick.Info(
            name="stand-in",
            width=shape.width,
            height=shape.height,
            fps=shape.fps,
            frames=shape.frames,
            layout="thwc",
        )

    def reset(self, start: worldtick.Start) -> None:
        """Go back to the left edge."""
        self.model.drawn = 0

    def step(self, step: worldtick.Step) -> worldtick.Frames:
        """Make a chunk."""
        return self.model.step(list(step.held("w")))

    def rewind(self) -> None:
        """Undo the latest step."""
        self.model.drawn -= self.model.workload.frames


worldtick.serve(Served())
