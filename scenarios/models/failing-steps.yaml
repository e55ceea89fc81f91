description: Two failed steps are survived. Three in a row close the session.
duration: 12s
model:
  faults:
    - {step: 2, error: out of memory}
    - {step: 3, error: out of memory}
    - {step: 6, error: out of memory}
    - {step: 7, error: out of memory}
    - {step: 8, error: out of memory}
clients:
  player:
    script:
      - {at: 0s, do: connect}
expect:
  - server.steps == 4
  - server.step_errors == 5
  - player.errors == 5
  - player.closed == 1
  - player.completed == 0
