description: >-
  The encoder takes 100 ms for a frame of 62.5 ms. The sender queue replaces its
  oldest frame, so the picture has fewer frames and gathers no delay.
duration: 15s
server: {encode_time: 100ms}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 3s, do: tap, key: w, hold: 400ms, every: 1730ms}
expect:
  - player.frames_recent == 20
  - player.frames_wrong == 0
  - player.keyframes == 1
  - player.latency.max <= 1400ms
