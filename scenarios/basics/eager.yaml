description: The eager policy shows a key after half a window and one step.
duration: 120s
server: {input_policy: eager}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 3s, do: tap, key: w, hold: 100ms, every: 2330ms}
expect:
  - player.latency.count >= 49
  - player.latency.min >= 340ms
  - player.latency.p50 <= 800ms
  - player.longest_freeze <= 300ms
  - player.frames_wrong == 0
