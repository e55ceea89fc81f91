description: Reference frames are lost, then the player asks for a keyframe fifty times a second for two seconds.
duration: 10s
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 4s, do: link, loss: 100%}
      - {at: 4200ms, do: link, loss: 0%}
      - {at: 4200ms, do: pli, every: 20ms, times: 100}
expect:
  - player.plis >= 100
  - player.keyframes >= 4
  - player.keyframes <= 6
  - player.longest_freeze <= 400ms
  - player.frames_wrong == 0
