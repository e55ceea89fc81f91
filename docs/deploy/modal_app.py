"""Serve the Dockerfile's image on Modal: `modal deploy modal_app.py`."""

import subprocess

import modal

app = modal.App("worldtick", image=modal.Image.from_dockerfile("Dockerfile").entrypoint([]))


@app.function(
    gpu="H100",
    secrets=[modal.Secret.from_name("worldtick")],
    max_containers=1,  # Each container would have a line of its own.
    timeout=3600,  # A WebSocket is one call, so this bounds a visit.
)
@modal.concurrent(max_inputs=200)
@modal.web_server(8080)
def serve() -> None:
    flags = ["--allowed-hosts", "*.modal.run", "--max-waiting", "100", "--time-limit", "5m"]
    subprocess.Popen(["worldtick", "serve", *flags, "--", "python", "model.py"], cwd="/app")
