description: One player on a clean link taps a key and sees each tap one window and one step later.
duration: 30s
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 3s, do: tap, key: w, hold: 400ms, every: 1730ms}
expect:
  - player.first_frame <= 2s
  - player.frames_shown >= 440
  - player.frames_shown <= 480
  - player.frames_wrong == 0
  - player.errors == 0
  - player.longest_freeze <= 300ms
  - player.latency.count >= 14
  - player.latency.p50 >= 950ms
  - player.latency.p90 <= 1250ms
