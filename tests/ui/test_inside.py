"""The F2 panel."""

import contextlib

import pygame
import pytest
from party import Party

from multiverse_p2p.matches.facts.view import RaceView
from multiverse_p2p.ui import hud, inside, text
from multiverse_p2p.ui.pictures import Pictures


@pytest.fixture
def labels(monkeypatch):
    written = []
    monkeypatch.setattr(inside, "write", lambda screen, words, *_, **__: written.append(words))
    pygame.font.init()
    yield written
    text.forget_fonts()
    pygame.quit()


def drawn(view, size, panel):
    screen = pygame.Surface(size)
    pictures = Pictures(view.world, "plain")
    pictures.show_inner = panel
    hud.draw(screen, pictures, view)
    return screen


def test_it_labels_each_stage_and_hides_nothing_of_four_views(tour, labels):
    state = tour.start(seats=4)
    view = RaceView(tour, state, (0, 1, 2, 3), ("Ada", "Bo", "Cy", "Di"))
    race = drawn(view, (640, 500), panel=True).subsurface(0, 0, 640, 360)
    assert labels[:4] == ["In: the white box", "Latent, 16 of 32 channels", "Picture: Ada", "Checksum at tick 0"]
    assert f"{tour.checksum(state):016x}"[8:] in labels
    assert pygame.image.tobytes(race, "RGB") == pygame.image.tobytes(drawn(view, race.size, panel=False), "RGB")


@pytest.mark.usefixtures("ring")
def test_online_it_has_each_players_checksum_for_the_agreed_tick_and_none_for_a_bot(labels, monkeypatch):
    monkeypatch.setattr("multiverse_p2p.matches.facts.choices.COUNTDOWN_TICKS", 3)
    with contextlib.ExitStack() as stack:
        party = Party(stack)
        party.host(seats=3, bots=1, laps=9)
        guest = party.join("Bo")
        party.until(lambda: isinstance(guest.view, RaceView) and guest.view.connection.figures.agreed_tick > 2)
        drawn(guest.view, (640, 480), panel=True)
        tick = guest.view.connection.figures.agreed_tick
        hosts = f"{party.matches[0]._play.ledger.checksums[tick]:016x}"[8:]
    assert labels[-6:-1] == [f"Checksum at tick {tick}", "Ada", hosts, "Bo", hosts]
