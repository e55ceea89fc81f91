description: >-
  Every timer fires 40 µs late. Deadlines counted from the previous frame would
  lose 17 frames in these two minutes.
duration: 2m
fidelity: core
server: {timer_lateness: 40us}
model: {size: 16x16, fps: 60, first_frames: 60, frames: 60}
clients:
  player:
    script:
      - {at: 0s, do: connect}
expect:
  - player.frames_shown >= 7176
  - player.freezes == 0
