# A client's metrics add up over its connections, and first_frame counts from the offer that succeeded.
duration: 12s
model: {steps: 2}
clients:
  holder:
    script:
      - {at: 0s, do: connect}
      - {at: 1s, do: disconnect}
  player:
    script:
      - {at: 500ms, do: connect}
      - {at: 3s, do: connect, every: 3s, times: 2}
      - {at: 4s, do: event, id: portal, every: 3s, times: 3}
      - {at: 4s, do: send, text: "{", every: 3s, times: 3}
      - {at: 11s, do: offer, body: not an offer}
expect:
  - player.refusals == 2
  - player.connects == 2
  - player.completed == 2
  - player.frames_shown == 42
  - player.chunks_done == 4
  - player.event_acks == 2
  - player.errors == 2
  - player.first_frame >= 380ms
  - player.first_frame <= 800ms
  # The time between its connections is no freeze.
  - player.longest_freeze <= 70ms
  - holder.completed == 0
  - server.sessions_opened == 3
  - server.sessions_closed == 3
  - server.sessions_active == 0
