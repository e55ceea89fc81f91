version: 1
description: Sessions reset while their steps wait behind a slow start, and get their answers at one instant. Their new rollouts must start in one order.
duration: 12s
fidelity: core
server: {max_sessions: 4}
model: {size: 8x8, step_time: 0s, start_time: 1s}
clients:
  early:
    copies: 3
    script:
      - {at: 0s, do: connect}
      - {at: 5900ms, do: reset}
  late:
    script:
      - {at: 5s, do: connect}
expect:
  - early.reset_acks == 1
  - server.resets == 3
  - early.frames_recent > 0
