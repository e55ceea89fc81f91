description: Each beep is heard with its frame, on both transports, through a stall, a failed step and resets.
duration: 20s
server: {max_sessions: 2}
model:
  size: 64x48
  step_time: 100ms
  audio: {rate: 44100, channels: 2}
  faults:
    - {step: 2, stall: 1337ms}
    - {step: 5, error: out of memory}
clients:
  webrtc:
    script:
      - {at: 0s, do: connect}
      - {at: 7013ms, do: reset, every: 7013ms}
  websocket:
    transport: websocket
    script:
      - {at: 0s, do: connect}
      - {at: 8111ms, do: reset, every: 8111ms}
  spectator:
    script:
      - {at: 2s, do: watch, of: webrtc}
expect:
  - webrtc.av_offset <= 40ms
  - websocket.av_offset <= 40ms
  - spectator.av_offset <= 40ms
  - webrtc.beeps >= 13
  - websocket.beeps >= 13
  - spectator.beeps >= 11
