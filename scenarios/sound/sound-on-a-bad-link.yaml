description: Sound and picture share a link that loses packets and then narrows, and end up together again.
duration: 24s
server: {max_sessions: 2}
model: {size: 416x240, step_time: 100ms, audio: {}}
clients:
  webrtc:
    link: {loss: 3%, jitter: 10ms}
    script: &narrows
      - {at: 0s, do: connect}
      - {at: 6s, do: link, rate: 400kbit, loss: 0%}
  websocket:
    transport: websocket
    link: {loss: 3%, jitter: 10ms}
    script: *narrows
expect:
  - webrtc.frames_recent >= 30
  - websocket.frames_recent >= 30
  - webrtc.beeps >= 8 during 15s..24s
  - websocket.beeps >= 8 during 15s..24s
  - webrtc.av_offset <= 80ms during 15s..24s
  - websocket.av_offset <= 80ms during 15s..24s
