description: An ICE-TCP connection that has not finished its first packet does not hold up the server's stop.
duration: 2s
server: {network: {listen: "0.0.0.0:8080"}}
model: {size: 32x24}
checks: {floors: true}
clients:
  player:
    script: [{at: 0s, do: connect}]
  stranger:
    script:
      - {at: 1s, do: tcp, text: "\x02\x00cut short"}
      - {at: 1s, do: tcp}
expect:
  - player.connected == 1
