version: 1
description: The burst of a first keyframe lifts the target a little past where it starts, which the floors allow.
seed: 644
duration: 2s
model:
  size: 347x239
  early_frames: 3
  controls:
    - {name: guidance, kind: number, default: 3.5, min: 1, max: 10, step: 0.5}
    - {name: passes, kind: integer, min: -2, max: 8}
    - {name: night, kind: switch, default: true}
    - {name: rain, kind: switch}
    - {name: caption, kind: text}
  seeded: true
clients:
  p1: {}
  p2: {}
  p3:
    link: {loss: 6%}
    script:
      - {at: 0s, do: connect}
checks: {floors: true}
