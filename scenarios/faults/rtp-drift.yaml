description: >-
  An hour at 29.97 fps. The rtp-time and pacing invariants hold every frame's
  timestamp to its index; 30 fps would show 108 frames more.
duration: 1h
fidelity: core
model: {size: 2x2, fps: 30000/1001, first_frames: 60, frames: 60}
clients:
  player:
    script:
      - {at: 0s, do: connect}
expect:
  - player.frames_shown >= 107880
  - player.frames_shown <= 107893
  - player.freezes == 0
