description: A world moves between a lossy WebSocket and its reload, and is watched over both transports.
duration: 20s
server: {resume_grace: 10s}
clients:
  player:
    transport: websocket
    link: {loss: 2%}
    script:
      - {at: 0s, do: connect}
      - {at: 1s, do: tap, key: w, every: 1100ms}
      - {at: 6s, do: link, loss: 100%}
      - {at: 8s, do: link, loss: 0%}
      - {at: 13s, do: reload}
  socket:
    transport: websocket
    script:
      - {at: 2s, do: watch, of: player}
  whep:
    script:
      - {at: 2s, do: watch, of: player}
expect:
  - player.resumes == 1
  - player.latency.max <= 1.2s during 16s..20s
  - player.frames_recent >= 31
  - socket.frames_recent >= 31
  - whep.frames_recent >= 31
  - player.frames_wrong == 0
  - socket.frames_wrong == 0
