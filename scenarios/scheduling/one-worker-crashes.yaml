description: Four workers carry eight players. One worker dies, and the players of the others never freeze.
duration: 24s
fidelity: core
server:
  workers: 4
  max_sessions: 8
  script:
    - {at: 8s, do: crash, worker: 0, down: 5s}
model: {size: 32x32}
clients:
  unlucky:
    copies: 2
    stagger: 1130ms
    script:
      - {at: 0s, do: connect}
      - {at: 16s, do: connect}
  others:
    copies: 3
    stagger: 100ms
    script:
      - {at: 100ms, do: connect}
  later:
    copies: 3
    stagger: 100ms
    script:
      - {at: 1230ms, do: connect}
expect:
  - unlucky.closed == 1
  - unlucky.connects == 2
  - others.closed == 0
  - later.closed == 0
  - others.freezes == 0 during 5s..24s
  - later.freezes == 0 during 5s..24s
  - server.sessions_active == 8 during 20s..24s
