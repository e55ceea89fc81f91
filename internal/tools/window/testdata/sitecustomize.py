"""Plugs a virtual gamepad into the window's SDL, with A and the right trigger down."""

import ctypes
import sys
import threading
import time
from pathlib import Path


def plug_in() -> None:
    """Wait for the window, then attach the gamepad and press on it."""
    while not hasattr(sys.modules.get("speaker"), "Speaker"):
        time.sleep(0.05)
    mapped = Path("/proc/self/maps").read_text().split()
    sdl = ctypes.CDLL(next(path for path in mapped if "/libSDL2-2" in path))
    while not sdl.SDL_WasInit(0x2000):  # gamepads
        time.sleep(0.05)
    sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
    pad = ctypes.c_void_p(sdl.SDL_JoystickOpen(sdl.SDL_JoystickAttachVirtual(1, 6, 15, 0)))
    for beat in range(10_000):
        sdl.SDL_JoystickSetVirtualButton(pad, 0, beat % 2)
        sdl.SDL_JoystickSetVirtualAxis(pad, 0, -16384 * (beat % 2))
        sdl.SDL_JoystickSetVirtualAxis(pad, 5, 32767 if beat % 2 else -32768)
        time.sleep(0.2)


threading.Thread(target=plug_in, daemon=True).start()
