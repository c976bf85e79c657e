"""What a stranger's tour must hold. No number in it is an index: the step clamps all that it takes from them."""

import numpy as np

from ..checking import Contents
from ..parts.decoder import DECODER, check_decoder
from ..parts.force_networks import load_networks
from ..parts.latents import CONTEXT, LATENTS
from .camera import HEIGHT
from .embedding import DISTANCES, LOBES, MARKS
from .sampler import PLANES
from .scene.kinds import KINDS

_SKIES = 9


def check_tour(contents: Contents) -> None:
    tensors = contents.tensors
    load_networks(tensors.hand_over("dynamics."))
    tensors.take("embedding.kinds", np.int16, (_SKIES, KINDS, 3, 3))
    tensors.take("embedding.facings", np.int16, (_SKIES, 2, len(LOBES) + 1, 3))
    tensors.take("embedding.marks", np.int16, (_SKIES, KINDS, MARKS))
    tensors.take("embedding.depths", np.int16, (_SKIES, 2, DISTANCES + HEIGHT, 4))
    tensors.take("sampler.noise", np.uint8, (256,))
    contents.take_network((PLANES, CONTEXT), LATENTS)
    check_decoder(contents.file(DECODER))
