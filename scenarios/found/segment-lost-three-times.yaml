description: TCP loses one segment three times, which holds up a WebSocket for 1.4 s. Only the frames of such holdups may be skipped.
seed: 23
duration: 14s
checks: {floors: true}
model: {size: 64x48, fps: 30, step_time: 100ms}
clients:
  player:
    transport: websocket
    link: {delay: 60ms, jitter: 10ms, loss: 5%}
    script:
      - {at: 0s, do: connect}
expect:
  - player.longest_freeze > 1400ms
  - player.keyframes == 1
