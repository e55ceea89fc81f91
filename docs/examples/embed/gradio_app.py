"""A Gradio app that gives each visitor a five-minute turn on a worldtick server.

export WORLDTICK_TOKEN=$(openssl rand -hex 32)
worldtick serve --max-waiting 20 --embed-origins http://127.0.0.1:7860 &
python gradio_app.py
"""

import os

import gradio as gr

import worldtick

SERVER = os.environ.get("WORLDTICK_URL", "http://127.0.0.1:8080")  # as a browser reaches it
TOKEN = os.environ["WORLDTICK_TOKEN"]


def player() -> str:
    """Sign a ticket for this visitor. The token itself never leaves Python."""
    ticket = worldtick.ticket(TOKEN, time_limit=300)
    return f'<worldtick-player ticket="{ticket}"></worldtick-player>'


with gr.Blocks(title="Our world model") as demo:
    gr.Markdown("# Our world model")
    play = gr.Button("Take a turn", variant="primary", elem_id="play")
    stage = gr.HTML()
    play.click(player, outputs=stage)

if __name__ == "__main__":
    demo.launch(head=f'<script type="module" src="{SERVER}/static/worldtick.js"></script>')
