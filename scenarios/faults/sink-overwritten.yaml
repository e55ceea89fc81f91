description: A window smaller than a chunk leaves the first four tokens where they are.
duration: 10s
fidelity: core
model:
  size: 16x16
  cache: {sink: 4, window: 1, chunk: 3}
clients:
  player:
    script:
      - {at: 0s, do: connect}
expect:
  - server.cache_rolls >= 10
  - server.cache_mismatches == 0
