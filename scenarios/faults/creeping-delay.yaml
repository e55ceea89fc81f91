description: >-
  Each 600 ms of input makes 750 ms of video, for ten minutes. The last key
  shows as promptly as the first.
duration: 10m
fidelity: core
model: {size: 16x16, input_fps: 20}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 5s, do: tap, key: w, every: 585s}
expect:
  - player.latency.count == 2
  - player.latency.first <= 1250ms
  - player.latency.last <= 1250ms
  - player.frames_shown >= 9590
  - player.freezes == 0
