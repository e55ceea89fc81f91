version: 1
description: The oldest session never got its answer to a player, so a spectator watches the next.
seed: 9067
duration: 4s
server: {max_sessions: 2}
model: {size: 64x48}
clients:
  p2:
    transport: websocket
    link: {delay: 191ms}
    script:
      - {at: 0s, do: connect}
      - {at: 600ms, do: vanish}
      - {at: 600ms, do: connect}
  spectator1:
    script:
      - {at: 2s, do: watch}
checks: {floors: true}
