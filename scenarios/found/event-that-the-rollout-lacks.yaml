version: 1
description: A text event that comes before a rollout which lacks it reaches the model as a clear, so a recording of it can be rendered.
duration: 3s
fidelity: core
model: {size: 8x8, start_time: 1s, own_prompts: true}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 500ms, do: event, id: portal}
expect:
  - player.frames_shown > 0
