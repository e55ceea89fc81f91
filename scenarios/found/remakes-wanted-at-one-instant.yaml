version: 1
description: Three sessions in one batch come to want a remake at the same instant. Who gets it must not depend on a race.
seed: 3497
duration: 12s
fidelity: core
server: {max_sessions: 3, input_policy: rewind}
model:
  size: 8x8
  steady_output_frames: 4
  step_time: 48ms
  batch_time: 2ms
  faults:
    - {step: 7, stall: 768ms}
clients:
  newcomer1:
    script:
      - {at: 1s, do: connect}
      - {at: 2s, do: tap, key: w, every: 1.37s}
  newcomer2:
    script:
      - {at: 1s, do: connect}
      - {at: 2s, do: tap, key: w, every: 1.37s}
  newcomer3:
    script:
      - {at: 1s, do: connect}
      - {at: 2s, do: tap, key: w, every: 1.37s}
