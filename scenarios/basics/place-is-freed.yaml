description: A second client is refused until the first has been silent for ten seconds.
duration: 30s
clients:
  first:
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: keydown, key: w}
      - {at: 5s, do: vanish}
  second:
    script:
      - {at: 3s, do: connect}
      - {at: 18s, do: connect}
expect:
  - second.refusals == 1
  - second.connects == 1
  - second.frames_shown >= 150
  - server.sessions_closed == 1
  - server.keys_held == 0
