import importlib
import io
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import worldtick as wt


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    return importlib.import_module


@pytest.mark.parametrize(
    ("picture", "kind", "colour"),
    [
        (Image.fromarray(np.full((4, 4), 0x4000, np.uint16)), "PNG", (64, 64, 64)),
        (Image.new("RGB", (4, 4), (9, 8, 7)), "GIF", (9, 8, 7)),
        (Image.new("RGBA", (4, 4), (9, 8, 7, 0)), "PNG", (255, 255, 255)),
    ],
)
def test_the_image_example_converts_uploads(example, picture, kind, colour):
    file = io.BytesIO()
    picture.save(file, kind)
    assert example("image_to_video").read_picture(file.getvalue()).getpixel((0, 0)) == colour


def test_tiny_plays_the_same_in_a_batch_and_after_a_rewind(example):
    model = example("tiny").Tiny()
    model.load()
    rules = [
        {"sides": "walls", "floor": "ice", "keys": "normal"},
        {"sides": "portals", "floor": "grip", "keys": "mirrored"},
    ]
    alone, together = ([model.reset(wt.Start(one)) for one in rules] for _ in range(2))
    for games in alone, together:  # One cache is full while the other fills.
        for _ in range(4):
            model.step_batch(games[:1], [wt.Step(frames=3)])
    for keys in "dddaaadd":
        steps = [wt.Step(frames=3, keys=keys), wt.Step(frames=3, keys="a")]
        model.step_batch(together, steps[::-1])
        for game in together:
            game.rewind()
        for game, step, frames in zip(alone, steps, model.step_batch(together, steps), strict=True):
            assert np.array_equal(frames, model.step_batch([game], [step])[0])


def test_doom_turns_fires_and_repeats(example):
    model = example("doom").Doom()

    def play():
        player = model.reset(wt.Start({"level": "arena"}, seed=3))
        step = wt.Step(
            frames=20, keys={"mouse_left"}, mouse=[[10, 0]] * 20, controls={"sensitivity": 0.1}
        )
        frames = player.step(step)
        player.close()
        return frames, step

    (frames, step), (again, _) = play(), play()
    assert step.fields == {"angle": pytest.approx(340, abs=0.1), "ammo": 25}
    assert step.audio.shape == (20 * 44100 // 35, 2)
    assert np.abs(step.audio).max() > 3000
    assert np.array_equal(frames, again)


def shrunken_anyflow():
    import diffusers  # noqa: PLC0415 - these take seconds
    import tokenizers  # noqa: PLC0415
    import transformers  # noqa: PLC0415

    torch.manual_seed(0)
    words = {word: number for number, word in enumerate(["<pad>", "<unk>", "dawn", "storm"])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    text = transformers.UMT5Config(
        vocab_size=4, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=1
    )
    return diffusers.AnyFlowFARPipeline(
        transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>"),
        transformers.UMT5EncoderModel(text).eval(),
        diffusers.AnyFlowFARTransformer3DModel(
            num_attention_heads=1,
            attention_head_dim=16,
            text_dim=8,
            ffn_dim=16,
            num_layers=2,
            chunk_partition=(1, 3, 3, 3, 2),
        ),
        diffusers.AutoencoderKLWan(base_dim=4, dim_mult=[1, 1, 1, 1], num_res_blocks=1),
        diffusers.FlowMapEulerDiscreteScheduler(shift=5),
    )


@pytest.mark.filterwarnings("ignore:flex_attention called without")
@torch.no_grad()
def test_the_diffusers_example_streams_what_the_pipeline_makes(example, tmp_path):
    pipeline = shrunken_anyflow()
    pipeline.save_pretrained(tmp_path)
    model = example("diffusers_anyflow").AnyFlow(str(tmp_path), width=64, height=32)
    model.load()

    def play(change_at=None):
        clip, chunks = model.reset(wt.Start({"prompt": "dawn"}, seed=7)), []
        while not clip.complete():
            if len(chunks) == change_at:
                clip.set_prompt("storm")
            step = wt.Step(frames=clip.next_frames(), controls={"passes": 2})
            chunks.append(clip.step(step)[0].transpose(0, 1))
            assert len(chunks[-1]) == step.frames
            clip.after_frames()
        return torch.cat(chunks) / 2 + 0.5

    # The size of a test is not worth compiling flex attention for.
    with torch.compiler.set_stance("force_eager"):
        streamed, changed = play(), play(change_at=2)
        size = {"height": 32, "width": 64, "num_frames": 45, "num_inference_steps": 2}
        whole = pipeline(
            "dawn", **size, generator=torch.Generator().manual_seed(7), output_type="pt"
        )
    torch.testing.assert_close(streamed, whole.frames[0], atol=1e-4, rtol=0)
    assert streamed[:13].equal(changed[:13])
    assert not streamed[13:].allclose(changed[13:], atol=1e-4, rtol=0)
