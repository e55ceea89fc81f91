version: 1
description: At 60 fps messages leave in bursts, and in step with the timers of SCTP. The trace still repeats.
seed: 3868
duration: 8s
server:
  max_sessions: 2
  max_waiting: 3
  input_policy: eager
  resume_grace: 4.065s
  idle_limit: 4.594s
model:
  size: 37x3
  fps: 60
  first_frames: 20
  frames: 8
  layout: bcthw
  dtype: bfloat16
  step_time: 66.666666ms
  faults:
    - {step: 1, error: out of memory}
    - {step: 6, error: out of memory}
    - {step: 7, error: out of memory}
    - {step: 11, error: out of memory}
    - {step: 12, error: out of memory}
  early_frames: 6
  after_time: 8ms
  start_time: 322ms
clients:
  p1:
    link: {duplicate: 1%}
    script:
      - {at: 272ms, do: connect}
      - {at: 272ms, do: link, delay: 20ms, loss: 0%, rate: 100Mbit}
      - {at: 836ms, do: vanish}
  p2:
    link: {reorder: 14%, duplicate: 1%}
    script:
      - {at: 0s, do: connect}
      - {at: 414ms, do: link, delay: 20ms, loss: 4%, rate: 100Mbit}
      - {at: 414ms, do: link, delay: 20ms, loss: 0%, rate: 100Mbit}
      - {at: 423ms, do: vanish}
      - {at: 4.68s, do: reload}
  p3:
    link: {loss: 3%, reorder: 18%}
    script:
      - {at: 0s, do: connect}
      - {at: 3.219s, do: link, delay: 20ms, loss: 0%, rate: 100Mbit}
      - {at: 3.268s, do: tap, key: s, hold: 10ms}
      - {at: 3.268s, do: vanish}
      - {at: 3.268s, do: connect}
      - {at: 4.731s, do: disconnect}
  p4:
    link: {loss: 3%, reorder: 3%, duplicate: 16%}
    script:
      - {at: 2.796s, do: connect}
      - {at: 5.742s, do: disconnect}
      - {at: 5.742s, do: connect}
      - {at: 5.83s, do: disconnect}
      - {at: 5.89s, do: connect}
      - {at: 5.89s, do: disconnect}
  p5:
    link: {loss: 7%, duplicate: 11%}
    script:
      - {at: 639ms, do: connect}
      - {at: 683ms, do: link, delay: 20ms, loss: 19%, rate: 100Mbit}
      - {at: 1.632s, do: tap, key: a, hold: 698ms, every: 742ms, times: 3}
      - {at: 1.665s, do: vanish}
  p6:
    link: {loss: 1%}
    script:
      - {at: 1.613s, do: connect}
      - {at: 5.099s, do: link, delay: 20ms, loss: 3%, rate: 100Mbit}
      - {at: 6.001s, do: disconnect}
      - {at: 6.417s, do: reload}
expect:
  - p2.frames_wrong == 0
  - p3.errors >= 1
