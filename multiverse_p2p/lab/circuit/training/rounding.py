"""When, in a run, activations start to be rounded and each layer's weights go onto the grid."""

import math
from collections.abc import Callable, Sequence

from torch import Tensor

from .diffusion import Denoiser
from .presets import FramesRecipe, Recipe


def follow_schedule(
    denoiser: Denoiser, recipe: Recipe | FramesRecipe, step: int, examples: Callable[[], Sequence[Tensor]]
) -> bool:
    """Do what is due before this step, on a batch of the denoiser's arguments. Returns whether anything was."""
    unet, done, (first, last) = denoiser.unet, (step + 1) / recipe.steps, recipe.fixing
    due = min(max(math.ceil(len(unet.plans) * (done - first) / (last - first)), 0), len(unet.plans))
    unet.free_layers(due)  # a finished run may have been given more steps
    if done < recipe.rounding_from:
        unet.rounding.fill_(False)
        return False
    if unet.rounding and due <= unet.fixed_layers:
        return False
    guide, noisy, context, actions, level = examples()
    planes = denoiser.planes(guide, noisy, actions, level)
    if not unet.rounding:
        unet.start_rounding(planes, context)
    unet.fix_layers(due, planes, context)
    return True
