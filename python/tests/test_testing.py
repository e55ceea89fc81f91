import os
import threading
from dataclasses import replace

import numpy as np
import pytest

import worldtick
from worldtick import testing

TAPPING = """
duration: 5s
model: {step_time: 50ms}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 1s, do: tap, key: w, every: 1s}
      - {at: 2500ms, do: reset}
"""


class Lamp(worldtick.Model):
    """Red while W is held. Its other channels show the seed and a start input."""

    info = worldtick.Info(
        name="lamp",
        width=5,
        height=3,
        fps=10,
        frames=2,
        layout="thwc",
        keys={"w": "Light"},
        start_inputs=[worldtick.NumberInput("blue", default=40, between=(0, 255))],
    )

    def reset(self, start):
        self.where = os.getpid(), threading.current_thread()
        self.rest = start.seed % 256, start.number("blue")

    def step(self, step):
        frames = np.zeros((step.frames, 3, 5, 3), np.uint8)
        frames[step.held("w"), :, :, 0] = 255
        frames[..., 1:] = self.rest
        return frames


class Counts(Lamp):
    steps = 0

    def step(self, step):
        self.steps += 1
        return super().step(step) + np.uint8(self.steps * 7 % 251)

    def load(self):
        self.steps = 0


class Raises(Lamp):
    def step(self, step):
        if step.held("w").any():
            raise ZeroDivisionError("my own")
        return super().step(step)


def test_play_gives_exact_frames_and_steps_from_this_thread():
    lamp = Lamp()
    script = [{"at": 0.4, "do": "tap", "key": "w", "hold": "300ms"}]
    played = testing.play(lamp, script, inputs={"blue": 9}, seed=5)
    assert played.frames.dtype == np.uint8
    assert played.frames.shape == (2 * len(played.steps), 3, 5, 3)
    assert played.frames[:8, 1, 1].tolist() == [[0, 5, 9]] * 4 + [[255, 5, 9]] * 3 + [[0, 5, 9]]
    assert [step.index for step in played.steps] == [0, 1, 2, 3]
    assert lamp.where == (os.getpid(), threading.current_thread())


def test_play_shows_a_last_line_at_the_edge_of_a_chunk():
    frames = testing.play(Lamp(), [{"at": "400ms", "do": "keydown", "key": "w"}]).frames
    assert frames[:, 0, 0, 0].tolist() == [0, 0, 0, 0, 255, 255]


def test_play_reads_a_file_from_the_working_folder(tmp_path, monkeypatch):
    class Reads(Lamp):
        info = replace(Lamp.info, start_inputs=[worldtick.FileInput("notes")])

        def reset(self, start):
            self.rest = tuple(start.file("notes").data)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "two.txt").write_bytes(b"AB")
    assert testing.play(Reads(), [], {"notes": "two.txt"}).frames[0, 0, 0].tolist() == [0, 65, 66]


def test_play_lasts_for_a_duration():
    assert len(testing.play(Lamp(), [], duration=3).frames) == 30


def test_play_raises_the_models_own_exception():
    with pytest.raises(ZeroDivisionError, match="my own"):
        testing.play(Raises(), [{"at": 0, "do": "tap", "key": "w"}])


@pytest.mark.parametrize(
    ("line", "inputs", "message"),
    [
        ({"at": 0, "do": "tpa", "key": "w"}, None, "tap"),
        ({"do": "tap", "key": "w"}, None, '"at"'),
        ({"at": 0, "do": "tap", "key": "w"}, {"blue": 300}, "blue"),
    ],
)
def test_play_names_a_mistake(line, inputs, message):
    with pytest.raises(ValueError, match=message):
        testing.play(Lamp(), [line], inputs)


def test_play_warns_of_a_key_that_the_model_lacks():
    with pytest.warns(UserWarning, match="ignores this key"):
        testing.play(Lamp(), [{"at": 0, "do": "tap", "key": "q"}])


def test_run_takes_text_a_file_or_a_dictionary(tmp_path):
    (tmp_path / "a.yaml").write_text(TAPPING)
    first, second = testing.run(Lamp(), TAPPING), testing.run(Lamp(), tmp_path / "a.yaml")
    assert first["player.latency.count"] == 4
    assert (first, first.frames_sha256) == (second, second.frames_sha256)
    scenario = {"duration": 2, "clients": {"ann": {"script": [{"at": 0, "do": "connect"}]}}}
    assert testing.run(Lamp(), scenario, fidelity="full")["ann.bitrate"] > 0


def test_run_fails_on_an_expectation():
    with pytest.raises(testing.Failed, match=r"expected player\.freezes > 5"):
        testing.run(Lamp(), TAPPING + "expect: [player.freezes > 5]")


def test_run_chains_the_models_exception():
    with pytest.raises(testing.Failed, match="my own") as raised:
        testing.run(Raises(), TAPPING)
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_fuzz_raises_with_a_short_scenario_that_repeats():
    with pytest.raises(testing.Failed, match="survives a reset") as raised:
        testing.fuzz(Counts(), runs=5)
    assert raised.value.scenario.count("do:") <= 2
    assert raised.value.pictures[0].read_bytes().startswith(b"\x89PNG")
    with pytest.raises(testing.Failed, match='check "replay"'):
        testing.run(Counts(), raised.value.scenario)


def test_a_model_can_say_that_a_check_does_not_apply():
    model = Counts()
    model.info = replace(Lamp.info, unchecked={"replay": "it counts on purpose"})
    testing.run(model, TAPPING)
