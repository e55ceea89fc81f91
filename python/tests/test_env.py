import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import worldtick as wt

KEYS = wt.Info(name="m", width=6, height=4, fps=16, frames=3, keys={"w": "Up", "s": "Down"})
EVERYTHING = dataclasses.replace(
    KEYS,
    mouse=True,
    pointer=True,
    gamepad=True,
    live_prompt=True,
    events=[wt.TextEvent("rain", "Rain", "it rains")],
    controls=[
        wt.NumberInput("guidance", default=1, between=(0.1, 7)),
        wt.IntegerInput("passes", default=2, between=(1, 4)),
        wt.SwitchInput("fog"),
        wt.ChoiceInput("style", choices=["oil", "ink"]),
        wt.TextInput("avoid"),
    ],
    start_inputs=[wt.NumberInput("level"), wt.SwitchInput("night")],
    audio=wt.Audio(rate=16000, channels=2),
)


class Lift(wt.Model):
    def __init__(self, info):
        self.info, self.unloaded = info, False

    def reset(self, start):
        self.start, self.height = start, start.seed % 100

    def step(self, step):
        self.latest = step
        if step.prompt == "fail":
            raise KeyError("no such world")
        heights = self.height + np.cumsum(step.held("w") * 1 - step.held("s"))
        step.fields["reward"], self.height = heights[-1] - self.height, heights[-1]
        step.audio = self.info.audio and np.full((3000, 2), 0.5)
        return np.broadcast_to(heights.astype(np.uint8)[:, None, None, None], (3, 4, 6, 3))

    def unload(self):
        self.unloaded = True


@pytest.mark.filterwarnings("ignore:.*(not having a spec|symmetric and normalized)")
@pytest.mark.parametrize(
    "info", [KEYS, EVERYTHING, dataclasses.replace(KEYS, keys={"w": "", "s": ""}, steps=1)]
)
def test_it_passes_check_env(info):
    with wt.Env(Lift(info)) as env:
        check_env(env)


def test_keys_follow_the_servers_rules():
    model = Lift(dataclasses.replace(KEYS, steps=5))
    with wt.Env(model) as env:
        assert env.reset(seed=10)[0].shape == (4, 6, 3)
        picture, reward, terminated, _, info = env.step([1, 0])
        assert info["frames"][:, 0, 0, 0].tolist() == [11, 12, 13]
        assert (picture[0, 0, 0], reward, terminated) == (13, 3, False)
        env.step({"w", "s"})
        assert model.latest.keys == {"s"}  # Of opposed keys, the later wins.
        assert env.step("s")[1:3] == (-3, False)
        assert env.step(None)[1:3] == (0, True)
    assert model.unloaded


def test_every_control_arrives():
    model = Lift(EVERYTHING)
    with wt.Env(model, {"level": 3}) as env:
        env.reset(options={"night": True})
        assert model.start.inputs == {"level": 3, "night": True}
        controls = {"guidance": 5, "fog": 1, "style": 1, "avoid": "blur"}
        action = {"mouse": (300, -2), "wheel": 1, "pointer": (1, 0), "axes": [-1, 0, 0, 0, 0, 1]}
        info = env.step({**action, "controls": controls, "event": 1})[4]
        step = model.latest
        assert (step.mouse.sum(0).tolist(), step.wheel.sum()) == ([300, -2], 1)
        assert (step.pointer[0].tolist(), step.axes[0].tolist()) == ([1, 0], action["axes"])
        assert step.controls == {**controls, "passes": 2, "style": "ink"}
        assert step.prompt == "it rains"
        assert info["audio"].tolist() == [[0.5, 0.5]] * 3000
        env.step({"controls": controls, "event": 0, "prompt": "a storm"})
        step = model.latest
        assert (step.prompt, step.changed, step.axes.any()) == ("a storm", set(), False)


def test_errors_name_their_cause_and_the_environment_goes_on():
    model = Lift(EVERYTHING)
    with wt.Env(model) as env:
        with pytest.raises(ValueError, match="levle"):
            env.reset(options={"levle": 1})
        env.reset(seed=1)
        for action, message in [
            ({"keys": "w", "controls": {"guidance": 9}}, "guidance"),
            ({"x"}, r"give some of \['w', 's'\]"),
            ({"mose": 1}, "no part 'mose'"),
            ({"mouse": [np.nan, 0]}, "2 finite numbers"),
        ]:
            with pytest.raises(ValueError, match=message):
                env.step(action)
        assert env.step({})[0][0, 0, 0] == 1
        with pytest.raises(KeyError, match="no such world"):
            env.step({"prompt": "fail"})
        assert env.reset(seed=2)[0][0, 0, 0] == 2


def test_only_numpy_is_needed_until_an_extra_is_used():
    script = (
        "import sys; sys.modules['gymnasium'] = None; from worldtick import *; import worldtick"
    )
    ended = subprocess.run(
        [sys.executable, "-c", script + "; worldtick.Env"], capture_output=True, check=False
    )
    assert b"worldtick.Env needs gymnasium: pip install" in ended.stderr
