description: Over a WebSocket, a link of 4 Mbit/s falls to 800 kbit/s. No delay stays in the proxy's buffer.
duration: 24s
model: {size: 832x480}
clients:
  player:
    transport: websocket
    link: {rate: 4Mbit}
    script:
      - {at: 0s, do: connect}
      - {at: 1s, do: tap, key: w, every: 1100ms}
      - {at: 10s, do: link, rate: 800kbit}
expect:
  - player.latency.min >= 1.05s
  - player.latency.max <= 1.35s during 15s..24s
  - player.longest_freeze <= 500ms
  - player.bitrate > 560kbit
  - player.frames_recent >= 30
  - player.frames_wrong == 0
