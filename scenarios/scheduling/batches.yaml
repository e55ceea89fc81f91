description: A model that takes 20 ms for one frame and 2 ms for each further one carries six players at 30 fps.
duration: 12s
fidelity: core
server: {max_sessions: 6}
model: {size: 32x32, fps: 30, first_frames: 1, frames: 1, step_time: 20ms, batch_time: 2ms}
clients:
  players:
    copies: 6
    stagger: 137ms
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: tap, key: w, every: 1130ms}
expect:
  - players.fps >= 29.8 during 3s..12s
  - players.freezes == 0 during 3s..12s
  - players.frames_wrong == 0
  - server.batches >= 300
