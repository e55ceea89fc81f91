# W and ArrowUp are one key, z is none, and each session's keys count.
duration: 6s
server: {max_sessions: 2}
model: {step_time: 10ms}
clients:
  one:
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: keydown, key: W}
      - {at: 3s, do: keydown, key: ArrowUp}
      - {at: 3s, do: keydown, key: z}
      - {at: 3s, do: keyup, key: d}
  two:
    script:
      - {at: 0s, do: connect}
      - {at: 1s, do: tap, key: a, hold: 200ms, every: 1s, times: 3}
      - {at: 4s, do: keydown, key: w}
      - {at: 4s, do: keydown, key: s}
expect:
  - server.keys_held == 3
  - one.errors == 0
  - one.latency.count == 2
  - two.latency.count == 5
  # A window of 750 ms, the step and 40 ms of link, less up to a frame.
  - one.latency.min >= 737ms
  - one.latency.max <= 820ms
