description: A cache of 17 tokens rolls under chunks of 3.
duration: 60s
model:
  dtype: bfloat16
  cache: {sink: 1, window: 16, chunk: 3}
clients:
  player:
    script:
      - {at: 0s, do: connect}
expect:
  - server.cache_rolls >= 70
  - server.cache_mismatches == 0
  - player.frames_wrong == 0
