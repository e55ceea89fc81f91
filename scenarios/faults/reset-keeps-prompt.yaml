description: >-
  After two prompts and a reset, the second prompt stays and no older frame
  plays. The input-kept and frames-in-order invariants check both.
duration: 10s
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: event, id: portal}
      - {at: 4s, do: event, id: storm}
      - {at: 6s, do: reset}
expect:
  - player.event_acks == 2
  - player.reset_acks == 1
  - server.rollouts_started == 2
  - player.frames_wrong == 0
  - player.frames_recent >= 31
