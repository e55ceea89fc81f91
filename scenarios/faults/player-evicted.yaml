description: Another client's bad offers take no free place, and the player who then has it notices nothing.
duration: 10s
clients:
  player:
    script:
      - {at: 500ms, do: connect}
  stranger:
    script:
      - {at: 0s, do: offer, body: '{"type":"offer","sdp":"v=0"}'}
      - {at: 2s, do: offer, body: not an offer}
      - {at: 3s, do: offer, body: '{"type":"offer","sdp":"v=0"}'}
      - {at: 4s, do: offer, body: '{"type":"answer","sdp":""}'}
      - {at: 5s, do: offer, body: '{}', bytes: 300000}
      - {at: 6s, do: connect}
expect:
  - stranger.refusals == 6
  - server.sessions_opened == 1
  - server.sessions_closed == 0
  - player.connected == 1
  - player.freezes == 0
