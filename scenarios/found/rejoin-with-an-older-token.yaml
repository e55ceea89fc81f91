version: 1
description: Quick rejoins leave a player with two sessions, and the token of the older one starts a new world there.
seed: 6984
duration: 2s
fidelity: core
server: {resume_grace: 1.276s, workers: 3}
model:
  size: 8x8
  step_time: 21ms
  start_inputs: [scene]
clients:
  p1:
    script:
      - {at: 0s, do: rejoin, inputs: {scene: "say \"hi\" <b>&"}, every: 83ms, times: 4}
