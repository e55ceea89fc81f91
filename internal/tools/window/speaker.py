"""Plays each frame's sound as it comes."""

import sys
import threading
from typing import Any

import pygame
from pygame._sdl2 import audio, sdl2

SAMPLE_BYTES = 4
# Sound waits this long, so that a frame that is a little late leaves no gap.
CUSHION_SECONDS = 0.03
# The sound card's clock may run slower than ours. Beyond this backlog, old sound is dropped.
BACKLOG_SECONDS = 0.1


class Speaker:
    """Does nothing for a model without sound, or a machine without a sound device."""

    def __init__(self, rate: int, channels: int) -> None:
        self.queued, self.lock = bytearray(), threading.Lock()
        self.cushion, self.backlog = (
            int(seconds * rate) * channels * SAMPLE_BYTES
            for seconds in (CUSHION_SECONDS, BACKLOG_SECONDS)
        )
        self.dry = True
        self.device = None
        if not rate:
            return
        try:
            sdl2.init_subsystem(sdl2.INIT_AUDIO)
            self.device = audio.AudioDevice(
                None, False, rate, audio.AUDIO_F32, channels, 512, 0, self.fill
            )
            self.device.pause(0)
        except (pygame.error, sdl2.error) as error:
            print(f"There will be no sound: {error}", file=sys.stderr)

    def add(self, samples: bytes) -> None:
        """Queue interleaved floats."""
        with self.lock:
            if self.dry:
                self.queued[:0] = bytes(self.cushion)
            self.dry = False
            del self.queued[: -self.backlog]
            self.queued += samples

    def fill(self, _device: Any, wanted: memoryview) -> None:
        """Hand the device its next samples. This runs on the device's thread."""
        with self.lock:
            taken = self.queued[: len(wanted)]
            del self.queued[: len(wanted)]
            self.dry = len(taken) < len(wanted)
        wanted[:] = taken.ljust(len(wanted), b"\0")
