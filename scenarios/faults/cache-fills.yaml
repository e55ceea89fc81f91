description: A rollout runs to a hundred times the length of its cache's window.
duration: 150s
fidelity: core
model:
  size: 16x16
  cache: {sink: 0, window: 6, chunk: 3}
clients:
  player:
    script:
      - {at: 0s, do: connect}
expect:
  - server.cache_rolls >= 195
  - server.cache_mismatches == 0
  - server.step_errors == 0
  - player.connected == 1
