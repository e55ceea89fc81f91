description: A frame of odd width and height is padded to even, and decodes.
duration: 3s
model: {size: 641x481}
clients:
  player:
    script:
      - {at: 0s, do: connect}
expect:
  - player.frames_shown >= 30
  - player.frames_wrong == 0
