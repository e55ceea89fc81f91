version: 1
description: Steps take from 300 to 500 ms, and a player taps a key for five minutes.
duration: 5m
fidelity: core
model: {size: 16x16, step_time: 300ms, step_jitter: 200ms}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 3s, do: tap, key: w, hold: 400ms, every: 1730ms}
