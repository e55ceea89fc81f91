description: The beep stays within 40 ms of its marked frame, through stalls, failed steps and resets.
duration: 2m
model:
  size: 48x32
  fps: 10
  audio: {rate: 44100, channels: 2}
  faults:
    - {step: 4, stall: 2s}
    - {step: 7, error: out of memory}
    - {step: 9, empty: true}
checks: {floors: true}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 21.3s, do: reset, every: 23.7s}
  spectator:
    script:
      - {at: 3s, do: watch}
expect:
  - player.av_offset <= 40ms
  - spectator.av_offset <= 40ms
  - player.beeps >= 90
