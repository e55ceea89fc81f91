# Warm-up rolls the cache before the run begins, and counts for nothing.
duration: 1s
server: {warmup_chunks: 10}
expect:
  - server.steps == 0
  - server.output_frames == 0
  - server.cache_rolls == 0
