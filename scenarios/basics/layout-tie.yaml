description: A chunk of shape [T,3,4,3] fits both layouts and is read as TCHW.
duration: 10s
fidelity: core
model: {size: 3x4, layout: tchw, declare_layout: false, dtype: uint8}
clients:
  player:
    script:
      - {at: 0s, do: connect}
expect:
  - player.frames_shown >= 120
  - player.frames_wrong == 0
  - player.errors == 0
