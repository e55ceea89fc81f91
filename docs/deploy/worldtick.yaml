# worldtick serve --config /etc/worldtick/worldtick.yaml
# Every key is in docs/reference/settings.md.
version: 1

# HTTP and media share this port: open it for both TCP and UDP.
listen: 0.0.0.0:8080
token_file: /etc/worldtick/token
allowed_hosts: [play.example.com]

# A built-in model, or in its place your own:
#   worker: [/opt/my-model/venv/bin/python, /opt/my-model/serve.py]
model: flyover

max_sessions: 2
max_waiting: 20
time_limit: 10m
idle_limit: 2m
resume_grace: 20s
drain_timeout: 1m

log_format: json
perf_log_every: 0
