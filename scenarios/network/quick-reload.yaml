description: Reloads before, during and just after the handshake, on a round trip of 100 ms, leave no goroutine.
duration: 40s
server: {max_sessions: 64, connect_timeout: 2s, silence_timeout: 3s}
clients:
  early:
    link: {delay: 50ms}
    script:
      - {at: 0s, do: reload, every: 530ms, times: 18}
      - {at: 10s, do: disconnect}
  late:
    link: {delay: 50ms}
    script:
      - {at: 10s, do: reload, every: 930ms, times: 20}
      - {at: 30s, do: disconnect}
expect:
  - late.connects >= 15
  - server.sessions_opened == 38
  - server.sessions_active == 0
