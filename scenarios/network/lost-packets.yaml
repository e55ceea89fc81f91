description: Frames of many packets on a lossy link that reorders and duplicates. Repairs do it all, with no keyframe.
duration: 15s
model: {size: 416x240}
clients:
  player:
    link: {delay: 30ms, jitter: 10ms, loss: 5%, reorder: 2%, duplicate: 2%}
    script:
      - {at: 0s, do: connect}
expect:
  - player.nacks > 0
  - player.keyframes == 1
  - player.longest_freeze <= 600ms
  - player.bitrate > 600kbit
  - player.frames_wrong == 0
