description: Players reach one port through ssh -L, through a NAT that moves one of them, and by a lossless WebSocket.
duration: 8s
server:
  max_sessions: 3
  network: {listen: "0.0.0.0:8080"}
  script: [{at: 0s, do: doctor}]
model: {size: 32x24, step_time: 50ms}
checks: {floors: true}
clients:
  tunnelled:
    host: "localhost:9000"
    quirks: [no_udp]
    script: [{at: 0s, do: connect}]
  roaming:
    host: "203.0.113.10:9000"
    quirks: [no_rtx, no_feedback]
    script: [{at: 100ms, do: connect}, {at: 2s, do: roam}]
  exact:
    transport: websocket
    quirks: [lossless]
    script: [{at: 200ms, do: connect}]
expect:
  - tunnelled.freezes == 0
  - roaming.connects == 1
  - roaming.freezes >= 1
  - roaming.frames_recent >= 30
  - exact.frames_recent >= 30
  - exact.frames_wrong == 0
