version: 1
description: A stall fills the input buffer. Players whose taps are refused are not closed as idle.
seed: 5550
duration: 17s
fidelity: core
server: {max_sessions: 3, idle_limit: 5.061s, max_buffered_events: 8}
model:
  size: 8x8
  faults:
    - {step: 5, stall: 3.558s}
clients:
  newcomer1:
    script:
      - {at: 1s, do: connect}
      - {at: 2s, do: tap, key: w, every: 1.37s}
  newcomer2:
    script:
      - {at: 1s, do: connect}
      - {at: 2s, do: tap, key: w, every: 1.37s}
  newcomer3:
    script:
      - {at: 1s, do: connect}
      - {at: 2s, do: tap, key: w, every: 1.37s}
expect:
  - server.sessions_active == 3
