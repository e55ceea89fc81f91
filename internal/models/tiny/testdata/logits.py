"""Reads rules and ticks as JSON, and prints the PyTorch version's logits after each tick."""

import json
import sys

import torch
from tiny import Stream, Tiny
from tiny_network import rule_tokens, tick_tokens

play = json.load(sys.stdin)
model = Tiny()
model.load()
stream = Stream(model.network)
stream.feed(rule_tokens(torch.tensor(play["rules"])))
logits = [stream.feed(tick_tokens(tick)).flatten().tolist() for tick in torch.tensor(play["ticks"])]
json.dump(logits, sys.stdout)
