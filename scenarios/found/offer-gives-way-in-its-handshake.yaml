version: 1
description: An offer gives way just before its handshake ends, so its player is never told. A later try gets in.
seed: 9890
duration: 17s
server: {max_sessions: 2, connect_timeout: 2.065s, silence_timeout: 5.368s}
model: {size: 64x48, frames: 4, step_time: 12ms}
clients:
  p1:
    script:
      - {at: 800ms, do: connect}
      - {at: 2s, do: vanish}
  p2:
    script:
      - {at: 500ms, do: connect}
      - {at: 600ms, do: abandon}
      - {at: 13s, do: connect}
checks: {floors: true}
expect:
  - p2.connects == 1
  - p2.frames_recent >= 30
