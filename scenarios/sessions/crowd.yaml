description: >-
  200 clients contend for 20 places and a line of 20, twice each. Half of them
  say goodbye and half vanish with a key down. Nothing is left behind.
duration: 75s
server: {max_sessions: 20, max_waiting: 20}
model: {size: 32x32, fps: 4, first_frames: 3, frames: 3, step_time: 20ms}
clients:
  polite:
    copies: 100
    stagger: 200ms
    script:
      - {at: 0s, do: connect, every: 30s, times: 2}
      - {at: 2s, do: tap, key: w, every: 30s, times: 2}
      - {at: 4s, do: disconnect, every: 30s, times: 2}
  abrupt:
    copies: 100
    stagger: 200ms
    script:
      - {at: 100ms, do: connect, every: 30s, times: 2}
      - {at: 2s, do: keydown, key: a, every: 30s, times: 2}
      - {at: 3s, do: vanish, every: 30s, times: 2}
expect:
  - server.sessions_opened >= 80
  - server.sessions_active == 0
  - server.sessions_waiting == 0
  - server.keys_held == 0
  - polite.frames_wrong == 0
  - abrupt.frames_wrong == 0
