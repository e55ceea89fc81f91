description: A key released during a stall is not left down, and latency returns to normal.
duration: 30s
model:
  faults:
    - {step: 2, error: out of memory}
    - {step: 5, stall: 4s}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: keydown, key: a}
      - {at: 5500ms, do: keyup, key: a}
      - {at: 6s, do: event, id: storm}
      - {at: 20s, do: tap, key: w, hold: 400ms, every: 1730ms, times: 4}
expect:
  - server.keys_held == 0
  - server.step_errors == 1
  - server.sessions_active == 1
  - player.errors == 1
  - player.event_acks == 1
  - player.longest_freeze >= 3s
  - player.latency.last <= 1250ms
