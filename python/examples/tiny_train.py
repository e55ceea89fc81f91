"""Train `tiny` on one CPU thread, from a seed, and write its weights."""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from tiny_game import play
from tiny_network import ASSETS, CHUNK, SINK, WINDOW, Network, attention, rule_tokens, tick_tokens
from torch import Tensor

GAMES, TICKS = 32, 14


def streaming_distances(tokens: int) -> Tensor:
    """Return what each token would see through the cache: a distance, or -1 for nothing."""
    distances = torch.full((tokens, tokens), -1)
    for end in range(CHUNK, tokens + 1, CHUNK):
        visible = [*range(SINK), *range(max(SINK, end - WINDOW), end)]
        places = torch.arange(len(visible))
        distances[end - CHUNK : end, visible] = places[-CHUNK:, None] - places
    return distances


def judge(
    network: Network, random: np.random.Generator, games: int, ticks: int
) -> tuple[Tensor, float]:
    """Return the loss on new games, and the share of their ticks with any field wrong."""
    played, history = play(random, games, ticks + 1)
    fields = torch.from_numpy(history)
    rules = rule_tokens(torch.from_numpy(played.rules))
    tokens = torch.cat([rules, tick_tokens(fields[:, :-1]).flatten(1, 2)], dim=1)
    distances = streaming_distances(tokens.shape[1])
    logits = network(tokens, lambda _, q, k, v, bias: attention(q, k, v, bias, distances))
    # The rules predict nothing, and the next key is the player's choice.
    logits, wanted = (logits + network.impossible)[:, 1:, 1:], fields[:, 1:, 1:]
    # A game that starts in mid-flight shows no motion on its first tick.
    knowable = torch.ones(games, ticks, dtype=torch.bool)
    knowable[:, 0] = torch.from_numpy(played.fresh)
    logits, wanted = logits[knowable], wanted[knowable]
    loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), wanted.flatten())
    return loss, float((logits.argmax(dim=-1) != wanted).any(dim=-1).float().mean())


def train(seed: int, steps: int) -> Network:
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    network = Network()
    matrices = [
        p
        for name, p in network.blocks.named_parameters()
        if name.endswith("weight") and p.ndim == 2
    ]
    others = [p for p in network.parameters() if all(p is not matrix for matrix in matrices)]
    optimizers = [
        torch.optim.Muon(matrices, lr=0.01, weight_decay=0.02),
        torch.optim.AdamW(others, lr=0.01, betas=(0.9, 0.98), weight_decay=0.0),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / 50, 1 - step / steps)
        )
        for optimizer in optimizers
    ]
    for step in range(1, steps + 1):
        loss, _ = judge(network, random, GAMES, TICKS)
        network.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            schedule.step()
        if step % 250 == 0:
            with torch.no_grad():
                loss, wrong = judge(network, np.random.default_rng([seed, 1]), 256, 30)
            print(f"step {step}: held-out loss {loss:.5f}, {wrong:.3%} of ticks wrong", flush=True)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--out", type=Path, default=ASSETS / "tiny.safetensors")
    args = parser.parse_args()
    torch.set_num_threads(1)
    # Confident predictions leave gradients so small that they would slow the CPU down.
    torch.set_flush_denormal(True)
    network = train(args.seed, args.steps)
    save_file(network.state_dict(), args.out, metadata={"version": "1"})


if __name__ == "__main__":
    main()
