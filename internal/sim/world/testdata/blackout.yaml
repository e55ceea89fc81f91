# A freeze that lasts to the end counts, and a change of the link keeps the fields that it does not name.
duration: 14s
clients:
  player:
    link: {delay: 100ms}
    script:
      - {at: 0s, do: connect}
      - {at: 3s, do: link, jitter: 1ms}
      - {at: 4s, do: keydown, key: w}
      - {at: 9s, do: link, loss: 100%}
expect:
  # A window, a step and 200 ms of link, less up to a frame.
  - player.latency.last >= 1187ms
  - player.latency.last <= 1255ms
  # The last frame left up to a frame before 9 s, and took 100 ms.
  - player.longest_freeze >= 4.89s
  - player.longest_freeze <= 4.97s
  - player.frames_recent == 0
  - server.keys_held == 1
  - server.sessions_active == 1
