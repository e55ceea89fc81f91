description: Each bad message gets one error, a key that the model does not take gets none, and play goes on.
duration: 10s
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: send, text: not json}
      - {at: 3s, do: send, text: '{"type":"teleport"}'}
      - {at: 4s, do: event, id: volcano}
      - {at: 5s, do: send, text: '{"type":"heartbeat"}', bytes: 70000}
      - {at: 6s, do: keydown, key: z}
      - {at: 7s, do: keydown, key: ArrowUp}
expect:
  - player.errors == 4
  - player.freezes == 0
  - player.latency.count == 1
  - server.keys_held == 1
