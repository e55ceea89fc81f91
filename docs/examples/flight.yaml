version: 1
description: Fly forward, turn to the right, and run into a storm.
duration: 4s
script:
  - {at: 0s, do: keydown, key: w}
  - {at: 1s, do: tap, key: d, hold: 1500ms}
  - {at: 2s, do: event, id: storm}
  - {at: 3s, do: look, dx: -40, dy: 20}
