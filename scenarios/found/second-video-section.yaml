description: A second video section is answered as inactive, and its formats stay out of the first.
duration: 2s
model: {size: 32x24}
checks: {floors: true}
clients:
  player:
    script: [{at: 0s, do: connect}]
  stranger:
    script:
      - at: 1s
        do: whep
        body: |
          v=0
          o=- 1 2 IN IP4 127.0.0.1
          s=-
          t=0 0
          a=group:BUNDLE 0 1
          a=ice-ufrag:Kx9q
          a=ice-pwd:0123456789abcdefghijklmn
          a=setup:actpass
          a=fingerprint:sha-256 AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB
          m=video 9 UDP/TLS/RTP/SAVPF 96
          c=IN IP4 0.0.0.0
          a=mid:0
          a=recvonly
          a=rtpmap:96 H264/90000
          a=fmtp:96 packetization-mode=1;profile-level-id=42e01f
          m=video 9 UDP/TLS/RTP/SAVPF 98
          c=IN IP4 0.0.0.0
          a=mid:1
          a=recvonly
          a=rtpmap:98 H264/90000
          a=fmtp:98 packetization-mode=1;profile-level-id=42e01f
expect:
  - stranger.refusals == 0
