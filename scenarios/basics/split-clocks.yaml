description: Input is sampled at 7.5 Hz while THWC bytes play at 30 fps.
duration: 20s
model:
  fps: 30
  first_frames: 5
  frames: 8
  input_fps: 7.5
  input_frames: 2
  steady_output_frames: 10
  layout: thwc
  declare_layout: false
  dtype: uint8
  step_time: 120ms
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: tap, key: w, hold: 300ms, every: 1100ms}
expect:
  - server.queue_capacity == 10
  - server.steps >= 68
  - server.steps <= 76
  - server.input_frames >= 136
  - server.input_frames <= 152
  - server.output_frames >= 541
  - player.frames_shown >= 530
  - player.frames_wrong == 0
  - player.latency.p90 <= 650ms
