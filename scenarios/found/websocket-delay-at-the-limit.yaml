version: 1
description: After an outage a WebSocket's route is longer by just the delay that counts as late. The bitrate must not sink to its floor.
seed: 7382
duration: 26s
model: {size: 352x176, step_time: 86ms}
clients:
  p1:
    transport: websocket
    script:
      - {at: 0s, do: connect}
      - {at: 16s, do: link, loss: 100%}
      - {at: 18s, do: link, delay: 65ms, loss: 0%, rate: 379kbit}
      - {at: 21s, do: link, loss: 0%}
checks: {floors: true}
