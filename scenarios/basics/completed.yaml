description: A rollout that runs out plays every frame and closes once, with no error.
duration: 15s
model: {steps: 4}
clients:
  player:
    script:
      - {at: 0s, do: connect}
expect:
  - server.steps == 4
  - server.step_errors == 0
  - server.sessions_closed == 1
  - player.frames_shown == 45
  - player.chunks_done == 4
  - player.completed == 1
  - player.errors == 0
