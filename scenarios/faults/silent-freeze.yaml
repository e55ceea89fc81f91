description: >-
  The model hangs in a step. At the step's limit the player is told why and the
  session closes, and the next connection plays.
duration: 14s
server: {step_timeout: 4s}
model:
  faults:
    - {step: 5, stall: 1h}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 10s, do: connect}
expect:
  - player.errors == 1
  - player.closed == 1
  - player.connects == 2
  - player.longest_freeze <= 4500ms
  - player.frames_recent >= 31
