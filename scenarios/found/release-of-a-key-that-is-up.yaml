description: A release of a key that is not down, sent while the buffer is full, is ignored.
duration: 4s
fidelity: core
server: {max_buffered_events: 8}
model: {size: 8x8}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 1s, do: keydown, key: w, every: 2ms, times: 10}
      - {at: 1050ms, do: keyup, key: a}
expect:
  - player.errors == 2
  - server.keys_held == 1
