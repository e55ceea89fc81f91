description: A WebSocket's route grows longer, so sound is always overdue. The picture must go on.
duration: 20s
model: {size: 64x48, dtype: uint8, step_time: 20ms, audio: {}}
clients:
  player:
    transport: websocket
    link: {delay: 40ms}
    script:
      - {at: 0s, do: connect}
      - {at: 5s, do: link, delay: 188ms}
checks: {floors: true}
expect:
  - player.frames_shown >= 280
