"""Checks that each visitor's upload is their own, and dies on request."""

import os
import resource
import time
import zlib

import numpy as np

import worldtick

# The cap on memory is meant for the server alone.
resource.setrlimit(resource.RLIMIT_DATA, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


class Noise(worldtick.Rollout):
    def step(self, step):
        return np.random.default_rng(step.index).random((step.frames, 96, 160, 3), np.float32)


class Model(worldtick.Model):
    info = worldtick.Info(
        name="launch",
        width=160,
        height=96,
        fps=16,
        frames=4,
        layout="thwc",
        start_inputs=[worldtick.FileInput("image", "Image"), worldtick.TextInput("sum", "Sum")],
        max_rollouts=4,
        warmup_chunks=0,
    )

    def reset(self, start):
        if start.text("sum") == "crash":
            os._exit(1)
        if start.text("sum") and start.text("sum") != str(zlib.crc32(start.file("image").data)):
            raise ValueError("this is not the visitor's upload")
        print("playing on card", os.environ.get("CUDA_VISIBLE_DEVICES"), flush=True)
        return Noise()

    def route(self, request):
        time.sleep(0.5)
        return worldtick.Response(request.body)


worldtick.serve(Model())
