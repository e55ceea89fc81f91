import os
import re
import signal
import subprocess
import sys
import threading
import urllib.request
from pathlib import Path

import numpy as np
import pytest

import worldtick
from worldtick._programs import find_program

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(worldtick.__file__).parents[1])}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Grey(worldtick.Model):
    info = worldtick.Info(name="grey", width=16, height=16, fps=10, frames=2, layout="thwc")
    loads = 0

    def load(self):
        self.loads += 1

    def reset(self, start):
        pass

    def step(self, step):
        return np.full((step.frames, 16, 16, 3), 128, np.uint8)


def test_launch_serves_this_very_object_until_it_is_stopped():
    model, threads = Grey(), threading.active_count()
    with worldtick.launch(model) as server:
        assert b"<html" in DIRECT.open(server.url).read().lower()
        assert f'<iframe src="{server.url}"' in server._repr_html_()
        assert model.loads == 1
    with pytest.raises(OSError, match="refused"):
        DIRECT.open(server.url)
    assert threading.active_count() == threads


def test_launch_raises_what_kept_it_from_starting():
    class NoWeights(Grey):
        def load(self):
            raise FileNotFoundError("weights.pt")

    with pytest.raises(FileNotFoundError, match="weights"):
        worldtick.launch(NoWeights())
    with pytest.raises(RuntimeError, match="max-sesions"):
        worldtick.launch(Grey(), max_sesions=2)


def test_a_new_model_passes_its_tests_and_serves_itself(tmp_path):
    options = {
        "cwd": tmp_path,
        "text": True,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
    }
    subprocess.run([find_program("worldtick"), "new", "racer"], check=True, **options)
    tested = subprocess.run(
        [sys.executable, "-m", "pytest"], env=ENVIRONMENT, check=False, **options
    )
    assert "3 passed" in tested.stdout, tested.stdout

    environment = ENVIRONMENT | {"WORLDTICK_LISTEN": "127.0.0.1:0"}
    with subprocess.Popen([sys.executable, "racer.py"], env=environment, **options) as script:
        try:
            url = next(
                found[1]
                for line in script.stdout
                if (found := re.search(r"serving at (\S+)", line))
            )
            assert DIRECT.open(url).status == 200
        finally:
            script.send_signal(signal.SIGINT)
        assert script.wait(30) == 0
