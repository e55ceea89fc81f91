description: >-
  The only user leaves in every way there is, and always gets the place back:
  after a goodbye, a reload, an abandoned offer and a silence.
duration: 45s
model: {size: 64x64}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: disconnect}
      - {at: 2500ms, do: connect}
      - {at: 5s, do: reload}
      - {at: 8s, do: disconnect}
      - {at: 9s, do: abandon}
      - {at: 25s, do: connect}
      - {at: 27s, do: vanish}
      - {at: 38s, do: connect}
expect:
  - player.refusals == 0
  - player.connects == 5
  - player.frames_recent >= 31
  - server.sessions_opened == 6
  - server.sessions_active == 1
