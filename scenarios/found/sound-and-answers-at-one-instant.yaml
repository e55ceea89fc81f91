description: With late timers a message makes a frame play. Its sound and the answer to the next message must leave in the same order in every run.
duration: 4s
server: {timer_lateness: 140ms}
model: {size: 64x48, fps: 60, frames: 9, step_time: 15ms, audio: {}}
clients:
  player:
    transport: websocket
    link: {delay: 0s, jitter: 55ms}
    script:
      - {at: 0s, do: connect}
      - {at: 1s, do: send, text: not json, every: 20ms, times: 60}
expect:
  - player.errors == 60
