description: A link falls from 4 Mbit/s to 800 kbit/s and returns; so does the video.
duration: 32s
model: {size: 832x480}
clients:
  player:
    link: {rate: 4Mbit}
    script:
      - {at: 0s, do: connect}
      - {at: 5s, do: link, rate: 800kbit}
      - {at: 17s, do: link, rate: 4Mbit}
expect:
  - player.longest_freeze <= 1s
  - player.bitrate > 2Mbit
  - player.frames_wrong == 0
