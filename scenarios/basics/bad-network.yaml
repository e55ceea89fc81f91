description: Loss and jitter throughout, and a two-second blackout.
duration: 40s
clients:
  player:
    link: {delay: 40ms, jitter: 15ms, loss: 3%}
    script:
      - {at: 0s, do: connect}
      - {at: 8s, do: tap, key: w, hold: 400ms, every: 1730ms, times: 16}
      - {at: 15s, do: link, loss: 100%}
      - {at: 17s, do: link, loss: 3%}
expect:
  - player.connects == 1
  - player.frames_shown >= 490
  - player.frames_wrong == 0
  - player.longest_freeze <= 3s
  - player.latency.p50 <= 1400ms
  - server.keys_held == 0
