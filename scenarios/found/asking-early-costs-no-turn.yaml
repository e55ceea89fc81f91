version: 1
description: A session that asks again before its batch has ended is charged for that batch once, and keeps its turn.
seed: 8980
duration: 6s
fidelity: core
server: {max_sessions: 4}
model:
  size: 8x8
  fps: 30
  batch_time: 25ms
  after_time: 11ms
  start_time: 519ms
  early_frames: 3
clients:
  p1:
    script:
      - {at: 1.6s, do: connect}
  p2:
    link: {delay: 84ms, jitter: 69ms}
    script:
      - {at: 0s, do: connect}
      - {at: 3s, do: send, text: "{\"action\":{\"event\":\"keyup\",\"key\":\"d\"},\"seq\":900002,\"type\":\"action\"}"}
      - {at: 3.42s, do: reset, seed: 7}
  p3:
    script:
      - {at: 400ms, do: connect}
      - {at: 3.9s, do: reset, seed: 4294967295, every: 270ms, times: 2}
