description: Three players take turns on one worker, over three different bad links.
duration: 12s
server: {max_sessions: 3}
model: {step_time: 150ms, step_jitter: 60ms}
clients:
  near:
    link: {delay: 10ms, jitter: 5ms, loss: 2%}
    script:
      - {at: 0s, do: connect}
      - {at: 3s, do: tap, key: w, hold: 300ms, every: 1300ms}
  far:
    link: {delay: 70ms, jitter: 20ms, loss: 3%, reorder: 2%}
    script:
      - {at: 0s, do: connect}
      - {at: 4s, do: tap, key: a, hold: 300ms, every: 1700ms}
  mobile:
    link: {delay: 40ms, jitter: 30ms, loss: 5%, duplicate: 2%, rate: 1Mbit}
    script:
      - {at: 0s, do: connect}
      - {at: 5s, do: event, id: storm}
expect:
  - near.frames_shown >= 140
  - far.frames_shown >= 120
  - mobile.frames_shown >= 120
  - near.frames_wrong == 0
  - far.frames_wrong == 0
  - mobile.frames_wrong == 0
  - mobile.event_acks == 1
