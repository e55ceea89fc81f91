version: 1
description: An outage ends on a narrower and longer route, and the bitrate climbs back quickly to what that carries.
seed: 7382
duration: 30s
model: {size: 352x176, step_time: 86ms}
clients:
  p1:
    script:
      - {at: 0s, do: connect}
      - {at: 16s, do: link, loss: 100%}
      - {at: 18s, do: link, delay: 65ms, jitter: 0s, loss: 0%, burst: 0s, rate: 379kbit, reorder: 0%}
checks: {floors: true}
