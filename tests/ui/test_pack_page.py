"""A pack that is dropped on the window."""

import pygame
from damage import write_frames_world

from multiverse_p2p import Controls, load_world, save_replay
from multiverse_p2p.ui import app
from multiverse_p2p.ui.pages import pack as pack_page
from multiverse_p2p.worlds.packs import pack


def test_a_dropped_pack_shows_all_its_licence_and_then_its_replay_plays(run, monkeypatch, tmp_path):
    world = load_world(write_frames_world(tmp_path / "mine"), "cpu")
    clauses = [f"clause{number}" for number in range(300)]
    (tmp_path / "mine" / "LICENSE").write_text("\n".join(clauses))
    save_replay(tmp_path / "lap.mvr", world, world.start(), [[Controls(10)] * 2] * 3)
    (tmp_path / "lap.mvpack").write_bytes(packed := pack(tmp_path / "mine", tmp_path / "lap.mvr"))
    (tmp_path / "cut.mvpack").write_bytes(packed[:5000])
    choose = app.App._choose
    write = pack_page.write
    shown = []
    watched = []

    def press(home, *keys):
        for key in keys:
            for kind in (pygame.KEYDOWN, pygame.KEYUP):
                home.pages.handle(pygame.Event(kind, key=key, mod=0))
            home.pages.draw(home.window.screen)

    def player(self, home, making):
        """The program is started by opening the pack that was cut short."""
        assert "cut.mvpack cannot be opened" in home.pages.top.problem
        pygame.event.post(pygame.Event(pygame.DROPFILE, file=str(tmp_path / "lap.mvpack")))
        backdrop = making.future.result()
        draw = backdrop.draw

        def read_and_watch(*arguments):
            draw(*arguments)
            press(home, pygame.K_DOWN, pygame.K_DOWN, *[pygame.K_RIGHT] * 6, pygame.K_UP, pygame.K_UP, pygame.K_RETURN)
            assert home.world.startswith("mine-") and home.world_items()[0].value == home.world

        monkeypatch.setattr(backdrop, "draw", read_and_watch)
        choose(self, home, making)

    def watch(stage):
        watched.append(stage._match.world.bundle.identity)
        stage._stop.set()

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(app.App, "_choose", player)
    monkeypatch.setattr(app.Stage, "run", watch)
    monkeypatch.setattr(pack_page, "write", lambda *args, **more: shown.extend(args[1].split()) or write(*args, **more))
    assert run(tmp_path / "cut.mvpack")[0] == 0
    assert {"Licence:", "MIT", *clauses} <= set(shown) and watched == [world.bundle.identity]
