version: 1
description: A short rally of tiny, between portals and on ice.
duration: 5s
inputs: {sides: portals, floor: ice}
script:
  - {at: 700ms, do: tap, key: d, hold: 50ms}
  - {at: 1500ms, do: tap, key: a, hold: 200ms}
  - {at: 2500ms, do: tap, key: d, hold: 50ms}
