description: Two connections of one client are sent a message at the same instant, and the trace still repeats.
duration: 6s
server: {max_waiting: 2}
model: {size: 64x48}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 4s, do: disconnect}
  next:
    script:
      - {at: 1s, do: connect}
      - {at: 2s, do: vanish}
      - {at: 2s, do: connect}
expect:
  - next.position == 1
  - server.sessions_opened == 2
