"""Random files in Multiverse's formats. `python tests/multiverse_files.py FOLDER` writes them at the published size."""

import sys
from pathlib import Path

import numpy as np

TINY = {"denoiser": (32, (32, 64), 1, (1,)), "upsampler": (32, (32, 32, 32, 32), 1, ())}
FULL = {"denoiser": (2048, (128, 256, 512, 1024), 2, (2, 3)), "upsampler": (2048, (64, 64, 128, 256), 2, ())}


def network_shapes(inputs, condition, widths, depth, attentive):
    shapes = {f"{name}.weight": (1, condition // 2) for name in ("noise_emb", "noise_cond_emb")}

    def layer(name, *shape):
        shapes.update({f"{name}.weight": shape, f"{name}.bias": shape[:1]})

    def blocks(name, sizes, width, attention):
        for number, size in enumerate(sizes):
            part = f"unet.{name}.resblocks.{number}"
            out = width[number] if isinstance(width, list) else width
            if size != out:
                layer(f"{part}.proj", out, size, 1, 1)
            for half, channels in (("1", size), ("2", out)):
                layer(f"{part}.norm{half}.linear", 2 * channels, condition)
                layer(f"{part}.conv{half}", out, channels, 3, 3)
            if attention:
                layer(f"{part}.attn.norm.norm", out)
                layer(f"{part}.attn.qkv_proj", 3 * out, out, 1, 1)
                layer(f"{part}.attn.out_proj", out, out, 1, 1)

    if inputs == 54:
        shapes["act_emb.0.weight"] = 66, condition // 8
    for number in (0, 2):
        layer(f"cond_proj.{number}", condition, condition)
    layer("conv_in", widths[0], inputs, 3, 3)
    for level, width in enumerate(widths):
        below, up = widths[max(level - 1, 0)], len(widths) - 1 - level
        blocks(f"d_blocks.{level}", [below] + [width] * (depth - 1), width, level in attentive)
        blocks(f"u_blocks.{up}", [2 * width] * depth + [width + below], [width] * depth + [below], level in attentive)
        if level:
            layer(f"unet.downsamples.{level}.conv", below, below, 3, 3)
            layer(f"unet.upsamples.{up + 1}.conv", below, below, 3, 3)
    blocks("mid_blocks", [widths[-1]] * 2, widths[-1], True)
    layer("norm_out.norm", widths[0])
    layer("conv_out", 6, widths[0], 3, 3)
    return shapes


def checkpoint_shapes(sizes):
    return {
        f"{network}.inner_model.{name}": shape
        for network, size in sizes.items()
        for name, shape in network_shapes(54 if network == "denoiser" else 12, *size).items()
    }


def random_checkpoint(sizes=TINY):
    import torch

    generator, tensors = torch.Generator().manual_seed(0), {}
    for name, shape in checkpoint_shapes(sizes).items():
        spread = 0.1 if len(shape) == 1 else np.prod(shape[1:]) ** -0.5
        tensors[name] = torch.randn(shape, generator=generator).mul_(spread).add_(name.endswith("norm.weight"))
    return tensors


def write_spawn(folder, seed=0):
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True)
    np.save(folder / "low_res.npy", rng.integers(0, 256, (20, 6, 48, 64), np.uint8))
    np.save(folder / "act.npy", np.eye(11, dtype=np.int64)[rng.integers(0, 11, (20, 6))].reshape(20, 66))
    return folder


if __name__ == "__main__":
    import torch

    write_spawn(Path(sys.argv[1], "spawn"))
    torch.save(random_checkpoint(FULL), Path(sys.argv[1], "agent.pt"))
