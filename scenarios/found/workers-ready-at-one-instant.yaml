description: After a reload four workers are ready at one instant. Those in line must get the same ones in every run.
duration: 6s
fidelity: core
server:
  max_sessions: 4
  max_waiting: 4
  workers: 4
  warmup_chunks: 1
  script:
    - {at: 2s, do: reload}
model: {size: 8x8}
clients:
  player:
    copies: 8
    stagger: 10ms
    script:
      - {at: 0s, do: connect}
expect:
  - server.sessions_active == 4
  - server.sessions_closed == 4
