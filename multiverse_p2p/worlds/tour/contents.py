"""What a stranger's tour must hold. No number in it is an index: the step clamps all that it takes from them."""

import numpy as np

from ...backends.network import Port
from ..checking import Arrays, Contents, take_convolution, up_to
from ..parts.force_networks import load_networks
from .camera import HEIGHT
from .decoder import DECODER
from .embedding import DISTANCES, FIRST_MARK, LOBES, MARKS
from .sampler import CONTEXT, LATENT_CHANNELS, PAIR, PLANES
from .scene.kinds import KINDS

_SKIES = 9
_HIDDEN = up_to(128)  # the channels inside the decoder, which set its cost


def _check_decoder(arrays: Arrays) -> None:
    hidden = take_convolution(arrays, "decoder.look", _HIDDEN, LATENT_CHANNELS, side=3)
    hidden = take_convolution(arrays, "decoder.think", _HIDDEN, hidden, side=1)
    take_convolution(arrays, "decoder.base", FIRST_MARK, LATENT_CHANNELS + hidden, side=1)
    hidden = take_convolution(arrays, "sharpener.look", _HIDDEN, 3, side=6)
    hidden = take_convolution(arrays, "sharpener.think", _HIDDEN, hidden, side=1)
    take_convolution(arrays, "sharpener.output", FIRST_MARK, hidden, side=1)
    take_convolution(arrays, "sharpener.linear", FIRST_MARK, 3, side=4)


def check_tour(contents: Contents) -> None:
    tensors = contents.tensors
    load_networks(tensors.hand_over("dynamics."))
    tensors.take("embedding.kinds", np.int16, (_SKIES, KINDS, 3, 3))
    tensors.take("embedding.facings", np.int16, (_SKIES, 2, len(LOBES) + 1, 3))
    tensors.take("embedding.marks", np.int16, (_SKIES, KINDS, MARKS))
    tensors.take("embedding.depths", np.int16, (_SKIES, 2, DISTANCES + HEIGHT, 4))
    tensors.take("sampler.noise", np.uint8, (256,))
    contents.take_network((PLANES, CONTEXT), Port("latents", PLANES.size, LATENT_CHANNELS, views=PAIR))
    _check_decoder(contents.file(DECODER))
