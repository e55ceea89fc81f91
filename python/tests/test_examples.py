import importlib
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import worldtick as wt


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    return importlib.import_module


@pytest.mark.parametrize(
    ("picture", "kind", "colour"),
    [
        (Image.fromarray(np.full((4, 4), 0x4000, np.uint16)), "PNG", (64, 64, 64)),
        (Image.new("RGB", (4, 4), (9, 8, 7)), "GIF", (9, 8, 7)),
        (Image.new("RGBA", (4, 4), (9, 8, 7, 0)), "PNG", (255, 255, 255)),
    ],
)
def test_the_image_example_converts_uploads(example, picture, kind, colour):
    file = io.BytesIO()
    picture.save(file, kind)
    assert example("image_to_video").read_picture(file.getvalue()).getpixel((0, 0)) == colour


def test_tiny_plays_the_same_in_a_batch_and_after_a_rewind(example):
    model = example("tiny").Tiny()
    model.load()
    rules = [
        {"sides": "walls", "floor": "ice", "keys": "normal"},
        {"sides": "portals", "floor": "grip", "keys": "mirrored"},
    ]
    alone, together = ([model.reset(wt.Start(one)) for one in rules] for _ in range(2))
    for games in alone, together:  # One cache is full while the other fills.
        for _ in range(4):
            model.step_batch(games[:1], [wt.Step(frames=3)])
    for keys in "dddaaadd":
        steps = [wt.Step(frames=3, keys=keys), wt.Step(frames=3, keys="a")]
        model.step_batch(together, steps[::-1])
        for game in together:
            game.rewind()
        for game, step, frames in zip(alone, steps, model.step_batch(together, steps), strict=True):
            assert np.array_equal(frames, model.step_batch([game], [step])[0])


def test_doom_turns_fires_and_repeats(example):
    model = example("doom").Doom()

    def play():
        player = model.reset(wt.Start({"level": "arena"}, seed=3))
        step = wt.Step(
            frames=20, keys={"mouse_left"}, mouse=[[10, 0]] * 20, controls={"sensitivity": 0.1}
        )
        frames = player.step(step)
        player.close()
        return frames, step

    (frames, step), (again, _) = play(), play()
    assert step.fields == {"angle": pytest.approx(340, abs=0.1), "ammo": 25}
    assert step.audio.shape == (20 * 44100 // 35, 2)
    assert np.abs(step.audio).max() > 3000
    assert np.array_equal(frames, again)
