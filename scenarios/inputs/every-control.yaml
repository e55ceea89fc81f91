description: Each kind of control reaches the model, and each value outside its declaration gets one error.
duration: 12s
fidelity: core
model:
  size: 32x32
  keys: [w, control, arrowleft, mouse_left]
  mouse: true
  pointer: true
  gamepad: true
  live_prompt: true
  seeded: true
  controls:
    - {name: guidance, kind: number, default: 3, min: 1, max: 10}
    - {name: style, kind: choice, choices: [photo, ink]}
clients:
  player:
    seed: 7
    script:
      - {at: 0s, do: connect}
      - {at: 1s, do: keydown, key: control}
      - {at: 1.2s, do: tap, key: arrowleft}
      - {at: 2s, do: tap, key: mouse_left}
      - {at: 2s, do: look, dx: 12, dy: -3, every: 20ms, times: 30}
      - {at: 3s, do: wheel, dy: 1}
      - {at: 3.5s, do: point, x: 0.25, y: 0.75}
      - {at: 4s, do: gamepad, left_x: 1}
      - {at: 5s, do: set, name: guidance, value: 5}
      - {at: 5s, do: prompt, text: a storm}
      - {at: 6s, do: set, name: guidance, value: 11}
      - {at: 6s, do: set, name: style, value: oil}
      - {at: 8s, do: reset, seed: 8}
      - {at: 10s, do: keyup, key: control}
expect:
  - player.errors == 2
  - player.presses_unseen == 0
  - player.frames_wrong == 0
  - server.keys_held == 0
