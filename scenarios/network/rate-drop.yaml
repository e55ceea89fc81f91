description: A link of 4 Mbit/s falls to 800 kbit/s; ten seconds later the video fits it and uses it.
duration: 20s
model: {size: 832x480}
clients:
  player:
    link: {rate: 4Mbit}
    script:
      - {at: 0s, do: connect}
      - {at: 10s, do: link, rate: 800kbit}
expect:
  - player.longest_freeze <= 1s
  - player.bitrate > 480kbit
  - player.frames_recent >= 30
  - player.frames_wrong == 0
