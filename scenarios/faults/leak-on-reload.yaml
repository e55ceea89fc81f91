description: >-
  A player on a round trip of 100 ms leaves just after connecting, twenty times.
  The no-leak invariant finds the goroutines back at their baseline.
duration: 32s
model: {size: 64x64}
clients:
  player:
    link: {delay: 50ms}
    script:
      - {at: 0s, do: connect, every: 1500ms, times: 20}
      - {at: 950ms, do: disconnect, every: 1500ms, times: 20}
expect:
  - player.connects == 20
  - player.refusals == 0
  - server.sessions_closed == 20
  - server.sessions_active == 0
