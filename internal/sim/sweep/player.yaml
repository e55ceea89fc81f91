description: One player taps a key for a minute.
duration: 60s
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 3s, do: tap, key: w, hold: 400ms, every: 1130ms}
