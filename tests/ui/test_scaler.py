import numpy as np
import pygame
import pytest

from multiverse_p2p.ui import scaler


@pytest.mark.parametrize("size", [(896, 672), (301, 193), (257, 700), (100, 75), (1, 1)])
def test_it_gives_pygames_picture_and_keeps_within_its_part_of_the_screen(size):
    picture = pygame.Surface((256, 192), 0, 32)
    pygame.surfarray.blit_array(picture, np.random.default_rng(1).integers(0, 256, (256, 192, 3)))
    screens = [pygame.Surface((921, 711), 0, 32) for _ in range(2)]
    for screen in screens:
        screen.fill((90, 90, 90))
    ours, theirs = (screen.subsurface(2, 1, 910, 708).subsurface((5, 3), size) for screen in screens)
    scaler.smoothscale(picture, ours)
    pygame.transform.smoothscale(picture, size, theirs)
    found, wanted = (pygame.surfarray.array3d(screen).astype(int) for screen in screens)
    assert abs(found - wanted).max() <= 3  # pygame rounds down, twice
    assert not screens[0].get_locked()
