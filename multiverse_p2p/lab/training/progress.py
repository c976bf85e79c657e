"""Following a stage of training: a progress bar, and a checkpoint every few minutes."""

import math
import time
from collections.abc import Callable, Iterator

from tqdm import tqdm


def follow(
    errors: Iterator[float], name: str, done: int, total: int, save: Callable[[], None], save_every_s: float
) -> None:
    """`errors` are mean squares, of pictures that run from -1 to 1. It also saves at the end, however that comes."""
    if done >= total:
        return
    saved_at, mean = time.monotonic(), 0.0
    try:
        with tqdm(errors, name, total, initial=done, mininterval=2, smoothing=0.02) as progress:
            for count, error in enumerate(progress, 1):
                mean += (error - mean) / min(count, 300)
                progress.set_postfix_str(f"{10 * math.log10(4 / max(mean, 1e-9)):.2f} dB", refresh=False)
                if time.monotonic() - saved_at > save_every_s:
                    save()
                    saved_at = time.monotonic()
    finally:
        save()
