"""Streams diffusers' AnyFlow-FAR, a causal Wan 2.1, a chunk at a time and with a live prompt.

worldtick serve -- python diffusers_anyflow.py [--weights NAME_OR_FOLDER]

It needs torch, diffusers, transformers, accelerate and a GPU. The pipeline's own call returns
only a whole clip, so this drives its parts. With shrunken random weights on a CPU it gives that
call's frames; it has not run with the real weights.
"""

import argparse
from typing import Any

import torch
from diffusers import AnyFlowFARPipeline
from torch import Tensor

import worldtick

WEIGHTS = "nvidia/AnyFlow-FAR-Wan2.1-1.3B-Diffusers"
FRAMES_PER_LATENT = 4  # except the first, which decodes to one


class Clip(worldtick.Rollout):
    """One player's latents, with the attention cache and the decoder's cache that follow them."""

    def __init__(self, pipeline: Any, info: worldtick.Info, prompt: str, seed: int) -> None:
        self.pipeline, self.prompt, self.made = pipeline, prompt, 0
        config = pipeline.transformer.config
        self.sizes = list(config.chunk_partition)
        noise = pipeline.prepare_latents(
            1,
            config.in_channels,
            info.height,
            info.width,
            FRAMES_PER_LATENT * (sum(self.sizes) - 1) + 1,
            torch.float32,
            pipeline.device,
            torch.Generator().manual_seed(seed),
        )
        # [batch, time, channels, height, width]. Each chunk's noise is replaced by its result.
        self.latents = noise.transpose(1, 2).to(pipeline.transformer.dtype)
        self.cache = {layer: self.empty_cache() for layer in range(config.num_layers)}
        pipeline.vae.clear_cache()
        self.decoder_cache = list(pipeline.vae._feat_map)
        self.set_prompt(prompt)

    def empty_cache(self) -> dict[str, Tensor]:
        """Make room for all the tokens of the newest chunks, and a quarter of the older."""
        config, (height, width) = self.pipeline.transformer.config, self.latents.shape[-2:]

        def room(chunks: int, patch: list[int]) -> Tensor:
            tokens = chunks * max(self.sizes) * (height // patch[1]) * (width // patch[2])
            heads, channels = config.num_attention_heads, config.attention_head_dim
            zeros: Tensor = self.latents.new_zeros(2, 1, heads, tokens, channels)
            return zeros

        older = len(self.sizes) - config.full_chunk_limit + 1
        return {
            "full_cache": room(config.full_chunk_limit, config.patch_size),
            "compressed_cache": room(older, config.compressed_patch_size),
        }

    def tailor(self) -> worldtick.Tailoring:
        return worldtick.Tailoring(prompt=self.prompt)

    def set_prompt(self, prompt: str) -> None:
        text, _ = self.pipeline.encode_prompt(prompt, None, False, max_sequence_length=512)
        self.text = text.to(self.latents.dtype)
        # The past is read again under the new prompt, or the old one would linger.
        self.after_frames()

    def next_frames(self) -> int:
        return int(FRAMES_PER_LATENT * self.sizes[self.made]) - (0 if self.made else 3)

    def complete(self) -> bool:
        return self.made == len(self.sizes)

    def step(self, step: worldtick.Step) -> Tensor:
        scheduler, sizes = self.pipeline.scheduler, self.sizes[: self.made + 1]
        chunk = self.latents[:, sum(sizes[:-1]) : sum(sizes)]
        scheduler.set_timesteps(step.controls["passes"], device=chunk.device)
        targets = scheduler.sigmas[1:] * scheduler.config.num_train_timesteps
        with step.stage("denoise"):
            for now, target in zip(scheduler.timesteps, targets, strict=True):
                velocity, _ = self.pipeline.transformer(
                    hidden_states=chunk,
                    timestep=now.expand(chunk.shape[:2]),
                    r_timestep=target.expand(chunk.shape[:2]),
                    encoder_hidden_states=self.text,
                    chunk_partition=sizes,
                    kv_cache=self.cache,
                    kv_cache_flag={"num_cached_chunks": self.made, "is_cache_step": False},
                    return_dict=False,
                )
                chunk.copy_(scheduler.step(velocity, now, chunk, return_dict=False)[0])
        with step.stage("decode"):
            frames = self.decode(chunk.transpose(1, 2))
        self.made += 1
        return frames

    def decode(self, latents: Tensor) -> Tensor:
        vae = self.pipeline.vae
        latents = latents.to(vae.dtype)
        mean, spread = (
            latents.new_tensor(values).view(-1, 1, 1, 1)
            for values in (vae.config.latents_mean, vae.config.latents_std)
        )
        frames = [
            vae.decoder(one, feat_cache=self.decoder_cache, feat_idx=[0], first_chunk=not self.made)
            for one in vae.post_quant_conv(latents * spread + mean).split(1, dim=2)
        ]
        return torch.cat(frames, dim=2).clamp(-1, 1)

    def after_frames(self) -> None:
        """Put the finished chunks in the cache, while the player watches the latest."""
        if self.made == 0 or self.complete():
            return
        sizes = self.sizes[: self.made]
        clean = self.latents[:, : sum(sizes)]
        no_noise = torch.zeros(clean.shape[:2], dtype=torch.int64, device=clean.device)
        self.pipeline.transformer(
            hidden_states=clean,
            timestep=no_noise,
            r_timestep=no_noise,
            encoder_hidden_states=self.text,
            chunk_partition=sizes,
            kv_cache=self.cache,
            kv_cache_flag={"is_cache_step": True},
            return_dict=False,
        )


class AnyFlow(worldtick.Model):
    def __init__(self, weights: str = WEIGHTS, width: int = 832, height: int = 480) -> None:
        if width % 32 or height % 32:
            raise ValueError(f"the width and height must be multiples of 32, not {width}x{height}")
        self.weights = weights
        self.info = worldtick.Info(
            name="anyflow",
            description="Write a prompt, and change it while the clip plays.",
            width=width,
            height=height,
            fps=16,
            frames=12,
            layout="bcthw",
            keys={},
            start_inputs=[
                worldtick.TextInput("prompt", "Prompt", default="a sailing boat at dawn")
            ],
            live_prompt=True,
            controls=[worldtick.IntegerInput("passes", "Denoising", default=4, between=(1, 8))],
            auto_start=True,
            stay_open=True,
            unchecked={"memory": "torch keeps a few kB for each call of flex attention"},
        )

    def load(self) -> None:
        device, dtype = ("cuda", torch.bfloat16) if torch.cuda.is_available() else ("cpu", None)
        kind: Any = AnyFlowFARPipeline
        self.pipeline = kind.from_pretrained(self.weights, dtype=dtype).to(device)

    def reset(self, start: worldtick.Start) -> Clip:
        return Clip(self.pipeline, self.info, start.text("prompt"), start.seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", default=WEIGHTS, help="a name on Hugging Face, or a folder")
    parser.add_argument("--width", type=int, default=832)
    parser.add_argument("--height", type=int, default=480)
    worldtick.serve(AnyFlow(**vars(parser.parse_args())))
