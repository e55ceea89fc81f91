# Five good steps make 5 + 4 x 8 frames from 5 x 3 input frames. The failed attempt counts for neither.
# A cache of 1 + 5 tokens is full after three chunks of 2.
duration: 8s
model:
  fps: 10
  first_frames: 5
  frames: 8
  input_fps: 3.75
  input_frames: 3
  steady_output_frames: 11
  steps: 5
  cache: {sink: 1, window: 5, chunk: 2}
  faults: [{step: 2, error: out of memory}]
clients:
  player:
    script: [{at: 0s, do: connect}]
expect:
  - server.steps == 5
  - server.step_errors == 1
  - server.input_frames == 15
  - server.output_frames == 37
  - server.queue_capacity == 11
  - server.cache_rolls == 2
  - player.frames_shown == 37
  - player.chunks_done == 5
  - player.errors == 1
  - player.completed == 1
  - player.connected == 0
  # The failed step leaves a hole of one chunk after a frame's own 100 ms.
  - player.freezes == 1
  - player.longest_freeze >= 899ms
  - player.longest_freeze <= 901ms
