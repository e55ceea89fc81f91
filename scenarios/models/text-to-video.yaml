description: A model that stays open plays a clip with early frames and a last flush, rests, and makes another for the next prompt.
duration: 14s
model: {steps: 3, early_frames: 4, flush_frames: 3, after_time: 40ms, auto_start: true, stay_open: true}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 7s, do: event, id: fireworks}
expect:
  - server.rollouts_started == 2
  - player.frames_shown == 72
  - player.frames_wrong == 0
  - player.connected == 1
