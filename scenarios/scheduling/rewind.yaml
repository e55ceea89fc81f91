description: Under rewind a press shows sooner than under eager, and the picture never freezes for it.
duration: 60s
fidelity: core
server: {input_policy: rewind}
model: {size: 32x32, audio: {rate: 16000}}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 3s, do: tap, key: w, every: 1730ms}
expect:
  - player.latency.p50 <= 520ms
  - player.latency.p90 <= 680ms
  - player.freezes == 0
  - player.frames_wrong == 0
  - player.av_offset <= 1ms
  - server.rewinds >= 10
