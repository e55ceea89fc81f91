description: >-
  The colour bars and the band, red and blue, leave the decoder at the
  limited-range levels that the stream signals.
duration: 5s
model: {size: 320x192, dtype: float16, fps: 4, first_frames: 3, frames: 3}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 1s, do: tap, key: w, hold: 1s}
expect:
  - player.frames_shown >= 16
  - player.frames_wrong == 0
  - player.latency.count == 1
