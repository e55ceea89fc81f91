description: A stick that is held through a reset goes on moving the new world's camera and car.
duration: 4s
fidelity: core
model: {size: 8x8, needs: [camera, driving]}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 500ms, do: gamepad, left_x: 1, right_trigger: 1}
      - {at: 2s, do: reset}
expect:
  - server.rollouts_started == 2
