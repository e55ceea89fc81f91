description: One player's rewinds use spare time only, so the other never waits for the worker.
duration: 30s
fidelity: core
server: {input_policy: rewind, max_sessions: 2}
model: {size: 32x32, step_time: 150ms}
clients:
  busy:
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: tap, key: w, every: 270ms}
  calm:
    script:
      - {at: 400ms, do: connect}
expect:
  - calm.freezes == 0
  - busy.freezes == 0
  - server.rewinds >= 20
