description: A server that is told to stop refuses newcomers, lets its player go on for a moment, and says why it closes.
duration: 10s
server:
  max_sessions: 2
  script:
    - {at: 4s, do: shutdown}
clients:
  player:
    script:
      - {at: 0s, do: connect}
  latecomer:
    script:
      - {at: 5s, do: connect}
expect:
  - latecomer.refusals == 1
  - player.frames_shown >= 95
  - player.closed == 1
  - player.errors == 0
  - server.sessions_active == 0
