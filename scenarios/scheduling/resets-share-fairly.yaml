description: One player resets over and over, and each start is slow. The other keeps most of its frames.
duration: 40s
fidelity: core
server: {max_sessions: 2}
model: {size: 32x32, step_time: 200ms, start_time: 1s}
clients:
  steady:
    script:
      - {at: 0s, do: connect}
  restless:
    script:
      - {at: 2s, do: connect}
      - {at: 5s, do: reset, every: 300ms, times: 50}
expect:
  - steady.fps >= 14.5 during 5s..40s
  - restless.reset_acks == 50
  - restless.frames_recent >= 30
