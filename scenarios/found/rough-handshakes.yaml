version: 1
description: Connections open under loss, and close in mid-handshake under reordering. SCTP's resends and an early DTLS alert must not depend on the order of goroutines.
duration: 6s
server: {max_sessions: 24}
model: {size: 16x16, step_time: 1ms}
clients:
  lossy:
    copies: 8
    link: {loss: 25%}
    script:
      - {at: 0s, do: connect}
  hasty:
    copies: 4
    link: {delay: 0s, reorder: 50%}
    script:
      - {at: 0s, do: connect}
      - {at: 330ms, do: reload, every: 333ms}
expect:
  - lossy.frames_wrong == 0
  - hasty.frames_wrong == 0
