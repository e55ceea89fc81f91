# In full, the clip's last frame may show after generation_complete. The rest is no freeze.
seed: 3
duration: 8s
model: {steps: 2, stay_open: true}
clients:
  player:
    link: {jitter: 40ms, reorder: 100%}
    script: [{at: 0s, do: connect}]
expect:
  - player.frames_shown == 21
  - player.longest_freeze <= 200ms
