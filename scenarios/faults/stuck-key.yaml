description: >-
  Keys do not stay down. One player loses the focus, and its heartbeat says that
  nothing is held. The other loses its link, and falls silent with a key down.
duration: 20s
server: {max_sessions: 2}
clients:
  blurred:
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: keydown, key: w}
      - {at: 4s, do: send, text: '{"type":"heartbeat","keys":[]}'}
  cut-off:
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: keydown, key: a}
      - {at: 3s, do: link, loss: 100%}
      - {at: 4s, do: keyup, key: a}
expect:
  - server.keys_held == 0
  - server.sessions_active == 1
  - blurred.latency.count == 1
  - blurred.errors == 0
