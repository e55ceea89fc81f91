version: 1
description: Many reloads on links with no delay. A peer that closes must always get its DTLS alert out, however its goroutines are scheduled.
seed: 1411
duration: 1m23s
server:
  max_sessions: 2
  max_waiting: 3
  input_policy: eager
  resume_grace: 4.422s
  connect_timeout: 4.444s
  silence_timeout: 5.289s
  max_step_failures: 1
  warmup_chunks: 2
  max_message_bytes: 256
  max_buffered_events: 19
  timer_lateness: 2ms
  encode_time: 9ms
model:
  size: 64x48
  input_frames: 1
  steady_output_frames: 2
  cache: {sink: 3, window: 13, chunk: 6}
  step_time: 375ms
  step_jitter: 88ms
  faults:
    - {step: 6, stall: 869ms}
    - {step: 10, error: out of memory}
    - {step: 15, error: out of memory}
  early_frames: 11
  after_time: 2ms
  start_time: 875ms
  auto_start: true
clients:
  p1:
    link: {delay: 0s}
    script:
      - {at: 2.849s, do: connect}
      - {at: 3.583s, do: reload}
      - {at: 3.732s, do: reload}
      - {at: 4.059s, do: event, id: storm}
      - {at: 4.059s, do: reload, every: 155ms, times: 2}
      - {at: 4.123s, do: reload, every: 62ms, times: 3}
      - {at: 6.556s, do: tap, key: a, hold: 250ms}
      - {at: 10.163s, do: tap, key: a, hold: 10ms}
      - {at: 10.163s, do: reload}
      - {at: 16s, do: link, delay: 20ms, jitter: 0s, loss: 0%, rate: 100Mbit, reorder: 0%, duplicate: 0%, queue: 300ms}
      - {at: 16s, do: vanish}
  p2:
    link: {delay: 0s}
    script:
      - {at: 0s, do: connect}
      - {at: 342ms, do: reload}
      - {at: 2.655s, do: reload}
      - {at: 2.774s, do: reload}
      - {at: 3.436s, do: reload}
      - {at: 4.085s, do: tap, key: d, hold: 0s}
      - {at: 5.196s, do: reload, every: 341ms, times: 3}
      - {at: 5.196s, do: reload}
      - {at: 5.205s, do: event, id: fireworks}
      - {at: 5.205s, do: tap, key: s, hold: 1ms}
      - {at: 6.186s, do: reload}
      - {at: 6.224s, do: reload}
      - {at: 16s, do: link, delay: 20ms, jitter: 0s, loss: 0%, rate: 100Mbit, reorder: 0%, duplicate: 0%, queue: 300ms}
      - {at: 16s, do: vanish}
  p3:
    link: {delay: 0s, jitter: 63ms, rate: 996kbit}
    script:
      - {at: 0s, do: connect}
      - {at: 309ms, do: reload}
      - {at: 309ms, do: reload, every: 168ms, times: 4}
      - {at: 16s, do: link, delay: 20ms, jitter: 0s, loss: 0%, rate: 100Mbit, reorder: 0%, duplicate: 0%, queue: 300ms}
      - {at: 16s, do: vanish}
  p4:
    link: {delay: 94ms}
    script:
      - {at: 3.738s, do: connect}
      - {at: 4.494s, do: reload, every: 590ms, times: 4}
      - {at: 4.494s, do: event, id: unheard-of, state: hold}
      - {at: 6.706s, do: tap, key: d, hold: 992ms, every: 438ms, times: 3}
      - {at: 6.706s, do: reload, every: 467ms, times: 3}
      - {at: 9.151s, do: reload}
      - {at: 9.151s, do: reload, every: 135ms, times: 3}
      - {at: 9.216s, do: tap, key: w, hold: 106ms, every: 1.081s, times: 6}
      - {at: 9.882s, do: reload, every: 493ms, times: 4}
      - {at: 9.891s, do: event, id: storm, state: clear, every: 504ms, times: 3}
      - {at: 16s, do: link, delay: 20ms, jitter: 0s, loss: 0%, rate: 100Mbit, reorder: 0%, duplicate: 0%, queue: 300ms}
      - {at: 16s, do: vanish}
  p5:
    link: {delay: 0s}
    script:
      - {at: 0s, do: connect}
      - {at: 2.105s, do: event, id: storm, every: 921ms, times: 2}
      - {at: 5s, do: reload}
      - {at: 5s, do: tap, key: w, hold: 287ms, every: 616ms, times: 5}
      - {at: 8.415s, do: reload}
      - {at: 8.498s, do: reload, every: 941ms, times: 3}
      - {at: 8.567s, do: tap, key: a, hold: 1.088s, every: 879ms, times: 2}
      - {at: 8.797s, do: event, id: portal, every: 1.146s, times: 3}
      - {at: 9.682s, do: reload}
      - {at: 12.473s, do: tap, key: s, hold: 710ms}
      - {at: 12.641s, do: event, id: fireworks, every: 714ms, times: 3}
      - {at: 16s, do: link, delay: 20ms, jitter: 0s, loss: 0%, rate: 100Mbit, reorder: 0%, duplicate: 0%, queue: 300ms}
      - {at: 16s, do: vanish}
  spectator1:
    link: {delay: 0s, jitter: 26ms, rate: 1.926Mbit}
    script:
      - {at: 1.215s, do: watch, of: p1}
      - {at: 1.215s, do: link, loss: 100%}
      - {at: 1.69s, do: link, loss: 0%}
      - {at: 1.282s, do: vanish}
      - {at: 1.701s, do: watch, of: p1}
      - {at: 4.543s, do: link, loss: 100%}
      - {at: 13.871s, do: link, loss: 0%}
      - {at: 5.554s, do: disconnect}
      - {at: 6.514s, do: watch}
      - {at: 6.514s, do: link, loss: 100%}
      - {at: 6.878s, do: link, loss: 0%}
      - {at: 6.514s, do: pli}
      - {at: 16s, do: link, delay: 20ms, jitter: 0s, loss: 0%, rate: 100Mbit, reorder: 0%, duplicate: 0%, queue: 300ms}
      - {at: 16s, do: vanish}
  spectator2:
    link: {delay: 0s, jitter: 74ms, rate: 1.779Mbit}
    script:
      - {at: 3.319s, do: watch, of: p1}
      - {at: 3.319s, do: link, loss: 100%}
      - {at: 3.459s, do: link, loss: 0%}
      - {at: 3.392s, do: disconnect}
      - {at: 6.607s, do: watch}
      - {at: 6.625s, do: link, loss: 100%}
      - {at: 6.716s, do: link, loss: 0%}
      - {at: 6.654s, do: pli}
      - {at: 10.461s, do: watch, of: p1}
      - {at: 10.702s, do: pli}
      - {at: 11.112s, do: pli}
      - {at: 16s, do: link, delay: 20ms, jitter: 0s, loss: 0%, rate: 100Mbit, reorder: 0%, duplicate: 0%, queue: 300ms}
      - {at: 16s, do: vanish}
  newcomer1:
    script:
      - {at: 32s, do: connect}
      - {at: 33s, do: tap, key: w, every: 1.37s}
  newcomer2:
    script:
      - {at: 32s, do: connect}
      - {at: 33s, do: tap, key: w, every: 1.37s}
expect:
  - server.sessions_waiting == 0
  - server.sessions_active == 0
  - newcomer1.refusals == 0
  - newcomer1.position == 0
  - newcomer1.connects == 1
  - newcomer1.closed == 1
  - newcomer1.completed == 0
  - newcomer2.refusals == 0
  - newcomer2.position == 0
  - newcomer2.connects == 1
  - newcomer2.closed == 1
  - newcomer2.completed == 0
  - p1.frames_wrong == 0
  - p2.frames_wrong == 0
  - p3.frames_wrong == 0
  - p4.frames_wrong == 0
  - p5.frames_wrong == 0
  - spectator1.frames_wrong == 0
  - spectator2.frames_wrong == 0
  - newcomer1.frames_wrong == 0
  - newcomer2.frames_wrong == 0
  - server.cache_mismatches == 0
