"""Models for the Go tests. The first argument names one."""

import ctypes
import dataclasses
import gc
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from fractions import Fraction
from pathlib import Path

import numpy as np

import worldtick as wt

SMALL = wt.Info(name="small", width=6, height=4, fps=16, frames=2)


def grey(level, frames=2):
    return np.full((frames, 4, 6, 3), level, np.uint8)


def shifted(x):
    pose = np.eye(4)
    pose[0, 3] = x
    return pose


class Echo(wt.Rollout):
    """Reports what it was given."""

    def __init__(self, model, start):
        self.model, self.start, self.prompts, self.finished = model, start, [], 0

    def tailor(self):
        camera = wt.Camera(
            axes="FLU", trace=[shifted(1), shifted(2)], trace_intrinsics=np.ones((2, 4))
        )
        return wt.Tailoring(prompt=self.start.text("prompt"), camera=camera)

    def set_prompt(self, prompt):
        self.prompts.append(prompt)

    def step(self, step):
        if step.prompt == "wait for a route":
            self.model.stepping.set()
            self.model.routed.wait()
        files = [self.start.file(name) for name in ("a", "b", "absent")]
        step.fields.update(
            start=[
                self.start.session,
                self.start.generation,
                self.start.number("seed"),
                self.start.text("style"),
            ],
            files=[
                file and [file.name, file.media_type, len(file.data), file.data[:3].hex()]
                for file in files
            ],
            window=[step.index, step.frames, step.start, step.end],
            keys=sorted(step.keys),
            held=step.held("w"),
            segments=[[s.start, s.end, sorted(s.keys)] for s in step.segments],
            events=[[e.at, e.kind, e.key, e.dx, e.gamepad.get("left_x")] for e in step.events],
            frame_times=step.frame_times,
            pose_x=step.poses[:, 0, 3],
            intrinsics=step.intrinsics,
            drive=dataclasses.astuple(step.drive),
            prompt=[step.event, step.prompt, step.prompt_changed, self.prompts],
            finished=self.finished,
            closed=self.model.closed,
            loss=np.float32("nan"),
        )
        step.stages["decode"] = 0.25
        step.emit(grey(10, 1))
        step.emit(grey(0, 0))
        return grey(20, 3)

    def after_frames(self):
        self.finished += 1

    def complete(self):
        return self.finished == 2

    def flush(self):
        return grey(30, 5)

    def next_frames(self):
        return 4

    def next_input_frames(self):
        return 2

    def input_fps(self):
        return Fraction(15, 2)

    def steady_output_frames(self):
        return 7

    def close(self):
        self.model.closed += 1


class Everything(wt.Model):
    info = dataclasses.replace(
        SMALL,
        description="all of it",
        fps=29.97,
        keys={"w": "Go"},
        camera=wt.Camera(move_speed=2, start=shifted(5), intrinsics=(1, 2, 3, 4), world_scale=10),
        driving=True,
        prompt="base",
        events=[wt.TextEvent("rain", "Rain", "it rains")],
        start_inputs=[
            wt.TextInput("prompt", "Prompt", default="a cat"),
            wt.NumberInput("seed", default=3, between=(1, 9)),
            wt.ChoiceInput("style", choices=["oil", "ink"]),
            wt.FileInput("a", required=True, accept="image/*"),
            wt.FileInput("b", default=Path(__file__).parent / "default.txt"),
            wt.FileInput("absent"),
        ],
        max_rollouts=2,
        warmup_chunks=3,
        auto_start=True,
        stay_open=True,
        assets=os.environ.get("ASSETS", Path(__file__).parent),
    )
    closed, stepping, routed = 0, threading.Event(), threading.Event()

    def reset(self, start):
        return Echo(self, start)

    def route(self, request):
        if request.path.endswith("/raise"):
            raise ValueError("bad route")
        if request.path.endswith("/echo"):
            self.stepping.wait()
            self.routed.set()
            seen = [request.method, request.query, request.json(), sorted(request.headers)]
            return wt.Response.json(seen, 201)
        return None

    def unload(self):
        print("unloaded")


class Obedient(wt.Model):
    """Runs each step's prompt as a Python expression."""

    info = dataclasses.replace(SMALL, first_frames=1)

    def reset(self, start):
        if start.generation == 13:
            raise ValueError("unlucky")

    def step(self, step):
        step.fields["pid"] = os.getpid()
        return eval(step.prompt or "grey(step.index)")


class Counter(wt.Rollout):
    """Counts its steps, and can take one back."""

    def __init__(self, seed):
        self.count = seed

    def rewind(self):
        self.count -= 1


class Controlled(wt.Model):
    """Steps only in batches. Each prompt is an expression that gives its rollout's result."""

    info = dataclasses.replace(
        SMALL,
        keys={"control": "Duck", "mouse_left": "Fire"},
        opposed=[],
        mouse=True,
        pointer=True,
        gamepad=True,
        live_prompt=True,
        controls=[
            wt.NumberInput("guidance", default=5, between=(1, 9), step=0.5),
            wt.IntegerInput("passes", "Passes", default=2**53 + 1),
            wt.SwitchInput("fog"),
            wt.ChoiceInput("style", choices=["oil", "ink"]),
            wt.TextInput("avoid", default="blur"),
        ],
        audio=wt.Audio(rate=16000, channels=2),
        input_policy="rewind",
        unchecked={"blank": "it is grey"},
        max_rollouts=3,
        max_batch=3,
    )

    def reset(self, start):
        return Counter(start.seed)

    def step_batch(self, rollouts, steps):
        for rollout, step in zip(rollouts, steps, strict=True):
            rollout.count += 1
            step.fields["counts"] = [rollout.count]
            if "RANK" in os.environ:
                step.fields["counts"] *= dist.get_world_size()
                dist.all_gather_object(step.fields["counts"], rollout.count)
            step.fields["batch"] = len(steps)
        return [eval(step.prompt) for step in steps]


class Accelerated(Obedient):
    """Has its CPU tensors treated as an accelerator's. Its size is odd."""

    info = dataclasses.replace(SMALL, width=37, height=21, range=os.environ.get("RANGE", "auto"))

    def load(self):
        wt._writer.on_accelerator = torch.is_tensor


class Traced(Obedient):
    def __init__(self):
        self.info = dataclasses.replace(SMALL, camera=eval(sys.argv[2]))


class Finite(Obedient):
    info = dataclasses.replace(Obedient.info, steps=2)


class BrokenLoad(Obedient):
    def load(self):
        raise FileNotFoundError("weights.pt")


class Ranked(Obedient):
    """Every rank records its calls, and a step reports them all."""

    info = dataclasses.replace(
        SMALL, driving="driving" in sys.argv, start_inputs=[wt.FileInput("a")]
    )

    def load(self):
        self.calls = ["load"]

    def reset(self, start):
        self.calls.append(f"reset {start.file('a') and start.file('a').data.decode()}")

    def set_prompt(self, prompt):
        self.calls.append("prompt")

    def step(self, step):
        self.calls.append(f"step {step.drive.throttle if self.info.driving else ''}")
        step.fields["ranks"] = [None] * dist.get_world_size()
        dist.all_gather_object(step.fields["ranks"], [os.getpid(), ", ".join(self.calls)])
        return super().step(step)

    def after_frames(self):
        self.calls.append("after")

    def flush(self):
        self.calls.append("flush")

    def close(self):
        self.calls.append("close")

    def unload(self):
        print(f"rank {dist.get_rank()} unloaded")


class Ready(wt.Model):
    """Has a full-size chunk ready."""

    info = wt.Info(name="ready", width=832, height=480, fps=16, frames=12)

    def load(self):
        self.video = np.ones((12, 480, 832, 3), np.uint8)
        if "torch" in sys.argv:
            self.video = torch.from_numpy(self.video)
        if "floats" in sys.argv:
            device = os.environ["WORLDTICK_TEST_DEVICE"]
            self.video = self.video.permute(0, 3, 1, 2).contiguous().to(device, torch.float32)

    def step(self, step):
        return self.video


def throw(error):
    raise error


def ramp():
    """Two 6x4 frames as THWC, whose values all differ."""
    return np.arange(2 * 4 * 6 * 3).reshape(2, 4, 6, 3)


def noise(*shape):
    """Mostly in -1..1, and the same each time."""
    return torch.randn(shape, generator=torch.Generator().manual_seed(1)) * 0.7


def count_ranks(step, device):
    dist.all_reduce(count := torch.ones((), device=device))
    step.fields["count"] = count


def break_the_device():
    """Make CUDA seem to be in use, and to have failed."""
    torch.cuda.is_initialized = lambda: True
    torch.cuda.synchronize = lambda: throw(RuntimeError("CUDA error: illegal memory access"))


class FailsInTheCopy:
    shape = (2, 4, 6, 3)

    def get(self):
        break_the_device()
        torch.cuda.synchronize()


def find(kind):
    return next(one for one in gc.get_objects() if type(one) is kind)


def write_to_server(data):
    find(socket.socket).sendall(data)
    time.sleep(600)


def spawn(step):
    """Start a plain child, one in a session of its own, and one with no environment."""
    sleep = ["/bin/sleep", "600"]
    options = [{}, {"start_new_session": True}, {"env": {}}]
    step.fields["children"] = [subprocess.Popen(sleep, **one).pid for one in options]
    # As the OpenMP of this process and of its first child would.
    pids = os.getpid(), step.fields["children"][0]
    memory = [f"/dev/shm/__KMP_REGISTERED_LIB_{pid}_{os.getuid()}" for pid in pids]
    for path in memory:
        Path(path).touch()
    step.fields["paths"] = [*memory, str(Path(os.environ["WORLDTICK_SOCKET"]).parent)]


def stop_after_step():
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGSTOP)).start()


def hold_the_interpreter(seconds):
    ctypes.PyDLL(None).sleep(seconds)


if "torch" in sys.argv:
    import torch
if "RANK" in os.environ:
    from datetime import timedelta

    import torch
    import torch.distributed as dist

    if "impatient" in sys.argv:
        # Any later group that takes the default timeout gives up after a second.
        dist.init_process_group("gloo")
        dist.distributed_c10d.default_pg_timeout = timedelta(seconds=1)

wt.serve(globals()[sys.argv[1]]())
