description: Two wait in line and a third is refused. The line moves up as the time limit ends each turn.
duration: 14s
server: {max_waiting: 2, time_limit: 5s}
clients:
  first:
    script:
      - {at: 0s, do: connect}
  second:
    script:
      - {at: 1s, do: connect}
  third:
    script:
      - {at: 2s, do: connect}
  fourth:
    script:
      - {at: 3s, do: connect}
expect:
  - first.closed == 1
  - second.admitted == 1
  - second.closed == 1
  - third.position == 1
  - third.frames_recent >= 31
  - fourth.refusals == 1
  - server.sessions_opened == 3
