"""The decoders on each back end. The fake card's tests of them are with its others."""

import numpy as np
import pytest

from multiverse_p2p.backends.onnx_runtime import OnnxBackend
from multiverse_p2p.system.errors import BackendError


@pytest.mark.parametrize("sharp", [False, True])
@pytest.mark.parametrize("form", ["tensorrt", "torch"])
def test_each_form_of_a_decoder_gives_the_cpus_picture(tour, form, sharp):
    program = tour.decoder.program(sharp)
    if form == "torch":
        pytest.importorskip("torch")
    backend = program.torch() if form == "torch" else OnnxBackend(program.onnx(form), optimised=False)
    latent = tour.start().cells[0]
    assert abs(backend(latent).astype(int) - tour.decoder(latent, sharp)).max() <= 1
    program.prove(backend)
    with pytest.raises(BackendError, match="levels from the CPU's"):
        program.prove(lambda latent: np.roll(backend(latent), 1, axis=1))
