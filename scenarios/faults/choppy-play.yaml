description: >-
  The model could run 150 times faster than real time, and its input clock
  would let it. It is held back, and frames play at the video rate.
duration: 20s
model: {step_time: 5ms, input_fps: 1000}
clients:
  player:
    script:
      - {at: 0s, do: connect}
expect:
  - player.frames_shown >= 305
  - player.frames_shown <= 320
  - player.longest_freeze <= 70ms
  - server.steps <= 28
  - server.queue_peak <= 12
