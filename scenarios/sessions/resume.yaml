description: A reload within the grace period goes on in the same world. A later one starts afresh.
duration: 30s
server: {resume_grace: 3s}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: keydown, key: w}
      - {at: 4s, do: reload}
      - {at: 8s, do: vanish}
      - {at: 25s, do: reload}
expect:
  - player.resumes == 1
  - player.connects == 3
  - server.rollouts_started == 2
  - server.keys_held == 0
  - player.frames_wrong == 0
  - player.frames_recent >= 31
