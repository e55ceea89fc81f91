description: A link far below the starting bitrate, with a deep queue, soon plays with no added delay.
duration: 15s
model: {size: 832x480}
clients:
  player:
    link: {rate: 500kbit, queue: 3s}
    script:
      - {at: 0s, do: connect}
      - {at: 8s, do: tap, key: w, hold: 400ms, every: 1730ms, times: 3}
expect:
  - player.longest_freeze <= 1s
  - player.frames_recent >= 30
  - player.latency.max <= 1300ms
  - player.bitrate > 300kbit
