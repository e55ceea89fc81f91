# A scenario says what happens and what must hold. It runs on virtual time, so
# these 30 seconds take a moment, and the same seed gives the same run.
#
#   worldtick-sim run FILE
#   worldtick-sim run FILE --html timeline.html
#   worldtick-sim sweep FILE --vary model.step_time=200ms,500ms,800ms
version: 1
description: One player taps a key, and play goes on after a failed step and a blackout.
seed: 1
duration: 30s
fidelity: full            # real WebRTC and H.264; core leaves them out and is faster

server:
  max_sessions: 1
  input_policy: aligned   # eager shows a key sooner, and changes the length of holds

model:                    # a test picture that takes as long as your model would
  # preset: self-forcing  # or lingbot-world, omnidreams; the keys below change it
  size: 160x96
  fps: 16
  first_frames: 9
  frames: 12
  step_time: 300ms
  step_jitter: 20ms
  faults:
    - {step: 6, error: out of memory}

clients:
  player:
    # Each way. Or a preset: lan, wifi, lte, bad-lte, intercontinental.
    link: {delay: 20ms, jitter: 5ms, loss: 1%, rate: 20Mbit}
    script:
      - {at: 0s, do: connect}
      - {at: 3s, do: tap, key: w, hold: 400ms, every: 1730ms}
      - {at: 8s, do: event, id: storm}
      - {at: 12s, do: link, loss: 100%}
      - {at: 13s, do: link, loss: 1%}

expect:                   # METRIC OP VALUE. Tighten one to see a failure explained.
  - player.first_frame <= 2s
  - player.frames_shown >= 380
  - player.frames_wrong == 0
  - player.errors == 1
  - player.latency.p50 <= 1300ms
  - player.longest_freeze <= 2500ms
  - server.sessions_active == 1
