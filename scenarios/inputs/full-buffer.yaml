description: During a stall the input buffer fills. Presses are refused, and the release still gets in.
duration: 12s
server: {max_buffered_events: 8}
model:
  faults:
    - {step: 3, stall: 4s}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: keydown, key: w}
      - {at: 3500ms, do: tap, key: a, hold: 50ms, every: 200ms, times: 8}
      - {at: 6s, do: keyup, key: w}
expect:
  - player.errors == 4
  - server.keys_held == 0
  - player.frames_recent >= 31
