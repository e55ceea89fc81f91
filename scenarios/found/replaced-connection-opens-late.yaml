version: 1
description: A connection opens after another has replaced it. Its session never had a player, so its stay is left out of the wait that others are told.
seed: 2
duration: 22s
fidelity: core
server: {max_waiting: 2}
model: {size: 8x8}
clients:
  first:
    link: {delay: 20ms}
    script:
      - {at: 0s, do: connect}
      - {at: 30ms, do: link, loss: 100%}
      - {at: 1s, do: vanish}
      - {at: 1s, do: rejoin}
      - {at: 2s, do: link, loss: 0%}
      - {at: 2.01s, do: vanish}
  second:
    script:
      - {at: 3s, do: connect}
  third:
    script:
      - {at: 4s, do: connect}
expect:
  - third.position == 1
