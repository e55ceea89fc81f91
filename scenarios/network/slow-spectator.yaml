description: Of two spectators, one has a fifth of the bitrate that it needs. The others do not notice.
duration: 20s
model: {size: 416x240}
clients:
  player:
    script:
      - {at: 0s, do: connect}
  good:
    script:
      - {at: 2s, do: watch, of: player}
  slow:
    link: {rate: 160kbit}
    script:
      - {at: 2s, do: watch, of: player}
expect:
  - player.longest_freeze <= 80ms
  - player.bitrate > 700kbit
  - player.keyframes <= 6
  - good.longest_freeze <= 80ms
  - good.frames_shown >= 270
  - slow.frames_shown > 0
  - slow.frames_wrong == 0
