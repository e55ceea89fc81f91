import itertools
import time

import numpy as np
import pytest

import worldtick as wt
from worldtick._client_socket import socket_address


class Lamp(wt.Model):
    """Red while `w` is held, as green as its file says, and humming."""

    info = wt.Info(
        name="lamp",
        width=64,
        height=48,
        fps=50,
        frames=2,
        steps=60,
        stay_open=True,
        max_rollouts=1,
        mouse=True,
        pointer=True,
        gamepad=True,
        live_prompt=True,
        controls=[wt.IntegerInput("blue", between=(0, 255))],
        start_inputs=[wt.FileInput("green")],
        audio=wt.Audio(rate=16000, channels=2),
    )

    def reset(self, start):
        self.seed, self.steps = start.seed, []
        self.green = start.inputs["green"].data[-1] if start.inputs["green"] else 0

    def step(self, step):
        self.steps.append(step)
        hum = 0.5 * np.sin(np.arange(320 * step.frames) * np.pi / 16)
        step.audio = np.stack([hum, 0 * hum], axis=1).astype(np.float32)
        frames = np.empty((step.frames, 48, 64, 3), np.uint8)
        frames[:] = 200 * step.held("w").any(), self.green, step.controls["blue"]
        return frames


@pytest.fixture(scope="module")
def served():
    model = Lamp()
    with wt.launch(model, listen="127.0.0.1:0") as server:
        yield model, server.url


def first_showing(client, seq):
    return next(frame for frame in client if client.shows(seq))


@pytest.mark.parametrize("lossless", [True, False])
def test_controls_go_in_and_frames_and_sound_come_out(served, lossless, tmp_path):
    model, url = served
    (tmp_path / "green.bin").write_bytes(bytes(600_000) + b"\x64")
    inputs = {"green": tmp_path / "green.bin"}
    with wt.Client(url, lossless=lossless, seed=7, inputs=inputs) as client:
        frame = next(client)
        assert (frame.shape, frame.dtype, model.seed) == ((48, 64, 3), np.uint8, 7)
        client.set("blue", np.int64(50))
        client.look(3, 4)
        client.wheel(2)
        client.point(0.25, 0.75)
        client.gamepad(right_trigger=1)
        client.prompt("a storm")
        frame = first_showing(client, client.keydown("w"))
        assert np.abs(frame.astype(int) - (200, 100, 50)).max() <= (2 if lossless else 8)
        assert client.state["controls"] == {"blue": 50}
        list(itertools.islice(client, 6))
        steps = list(model.steps)
        assert sum(step.mouse.sum(axis=0) for step in steps).tolist() == [3, 4]
        assert sum(step.wheel.sum() for step in steps) == 2
        assert steps[-1].pointer[-1].tolist() == [0.25, 0.75]
        assert (steps[-1].axes[-1, 5], steps[-1].prompt) == (1, "a storm")
        left, right = np.abs(client.audio()[-900:]).max(axis=0)
        assert client.audio_rate == (16000 if lossless else 48000)
        assert 0.4 < left < 0.7
        assert right < 0.05


def test_a_bad_value_is_raised_and_the_world_goes_on_to_its_end(served):
    with wt.Client(served[1], lossless=True, buffer=200) as client:
        next(client)
        client.set("blue", 300)
        with pytest.raises(wt.ClientError, match="blue"):
            list(client)
        with wt.Client(served[1], watch=client.session_id) as spectator:
            assert next(spectator).shape == (48, 64, 3)
        time.sleep(0.3)
        next(client.frames(latest=True))
        assert client.dropped > 0
        assert list(client)
        client.reset(seed=9)
        assert next(client).shape == (48, 64, 3)
        assert served[0].seed == 9


def test_a_refusal_has_its_code(served):
    with pytest.raises(wt.ClientError, match="colour") as refused:
        wt.Client(served[1], inputs={"colour": 1})
    assert refused.value.code == "bad_inputs"


@pytest.mark.parametrize(
    ("url", "address", "token"),
    [
        (" localhost:8080 ", "ws://localhost:8080", None),
        ("https://host/proxy/7000/#ticket=T", "wss://host/proxy/7000", "T"),
        ("http://host/login?token=T", "ws://host", "T"),
    ],
)
def test_any_link_to_the_page_will_do(url, address, token):
    assert socket_address(url) == (f"{address}/api/websocket", token)
