"""Doom, with mouse, clicks and sound. It needs `pip install vizdoom`, and OpenAL for the sound.

worldtick serve -- python doom.py

A game engine stands in for a world model here, and takes the same inputs as one that learnt it.
ViZDoom ships the free levels and art of Freedoom.
"""

import os
import sys
from ctypes.util import find_library
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import vizdoom
from vizdoom import Button, GameVariable

import worldtick

KEYS = {
    "w": ("Forward", Button.MOVE_FORWARD),
    "s": ("Back", Button.MOVE_BACKWARD),
    "a": ("Left", Button.MOVE_LEFT),
    "d": ("Right", Button.MOVE_RIGHT),
    "arrowleft": ("Turn left", Button.TURN_LEFT),
    "arrowright": ("Turn right", Button.TURN_RIGHT),
    "mouse_left": ("Fire", Button.ATTACK),
    "e": ("Open", Button.USE),
}
LEVELS = {"arena": "defend_the_center", "corridor": "deadly_corridor", "campaign": "freedoom2"}


class Player(worldtick.Rollout):
    """One engine, which runs a tic for each frame."""

    def __init__(self, level: str, seed: int) -> None:
        self.folder = TemporaryDirectory(prefix="doom-")
        game = self.game = vizdoom.DoomGame()
        game.load_config(str(Path(vizdoom.scenarios_path, f"{level}.cfg")))
        game.set_screen_resolution(vizdoom.ScreenResolution.RES_640X480)
        game.set_screen_format(vizdoom.ScreenFormat.RGB24)
        game.set_window_visible(False)
        game.set_render_hud(True)
        game.set_render_crosshair(True)
        game.set_episode_start_time(10)  # The engine ignores the first few tics.
        game.set_episode_timeout(0)
        game.set_audio_buffer_enabled(True)
        game.set_audio_sampling_rate(vizdoom.SamplingRate.SR_44100)
        game.set_audio_buffer_size(1)
        game.add_game_args("+freelook 1 +snd_efx 0")
        turns = [Button.TURN_LEFT_RIGHT_DELTA, Button.LOOK_UP_DOWN_DELTA]
        game.set_available_buttons([button for _, button in KEYS.values()] + turns)
        game.set_seed(seed)
        # The engine keeps its settings in the working folder, and players must not share them.
        home = Path.cwd()
        os.chdir(self.folder.name)
        try:
            game.init()
        finally:
            os.chdir(home)
        # Both ends have opened their shared memory. With no name, it goes even if they are killed.
        for path in Path("/dev/shm").glob(f"ViZDoom*{game.get_instance_id()}"):
            path.unlink()

    def step(self, step: worldtick.Step) -> worldtick.Frames:
        right, down = (step.mouse * step.controls["sensitivity"]).T
        frames, sound = [], []
        for action in np.column_stack([*map(step.held, KEYS), right, down]):
            self.game.make_action(action.tolist())
            if self.game.is_episode_finished():
                self.game.new_episode()
            state = self.game.get_state()
            frames.append(state.screen_buffer)
            sound.append(np.asarray(state.audio_buffer))
        step.audio = np.concatenate(sound)
        step.fields["angle"] = self.game.get_game_variable(GameVariable.ANGLE)
        step.fields["ammo"] = self.game.get_game_variable(GameVariable.SELECTED_WEAPON_AMMO)
        return np.stack(frames)

    def close(self) -> None:
        self.game.close()
        self.folder.cleanup()


class Doom(worldtick.Model):
    info = worldtick.Info(
        name="doom",
        description="Click the picture, aim with the mouse, and click to fire.",
        width=640,
        height=480,
        fps=vizdoom.DEFAULT_TICRATE,
        frames=1,
        layout="thwc",
        keys={key: label for key, (label, _) in KEYS.items()},
        mouse=True,
        controls=[
            worldtick.NumberInput(
                "sensitivity", "Degrees a pixel", default=0.15, between=(0.05, 0.5), step=0.05
            )
        ],
        start_inputs=[worldtick.ChoiceInput("level", "Level", choices=list(LEVELS))],
        audio=worldtick.Audio(rate=44100, channels=2),
        max_rollouts=4,
        unchecked={"controls": "Open needs a door in reach, and the wheel does nothing"},
    )

    def load(self) -> None:
        if sys.platform == "linux" and not find_library("openal"):
            raise RuntimeError("ViZDoom's sound needs OpenAL: apt install libopenal1")

    def reset(self, start: worldtick.Start) -> Player:
        return Player(LEVELS[start.text("level")], start.seed)


if __name__ == "__main__":
    worldtick.serve(Doom())
