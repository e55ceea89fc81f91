version: 1
description: A session closes just before the last packet of a spectator's handshake arrives, and the next one plays.
seed: 7534
duration: 5s
model: {size: 64x48}
clients:
  p1:
    script:
      - {at: 260ms, do: rejoin, every: 734ms, times: 4}
  spectator2:
    script:
      - {at: 1.41s, do: watch, of: p1}
      - {at: 3s, do: watch, of: p1}
checks: {floors: true}
