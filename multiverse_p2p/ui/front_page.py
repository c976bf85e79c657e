"""The main menu and the pages under it. They end in a plan for a match, or in quitting."""

import contextlib
import re
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lockstep import LockstepError, invite_secret, parse_address, plain

from ..drivers.bots import STRENGTHS
from ..matches.ghost import BEST
from ..matches.plan import Plan
from ..matches.recording import list_replays
from ..matches.settings import settings_path
from ..system.files import data_folder
from ..worlds.bundle import GAME_WORLD, installed
from .menu import Item, Menu

_LAPS = (1, 2, 3, 5, 10)


def _address_file() -> Path:
    return data_folder() / "last-address.txt"


class FrontPage:
    def __init__(self, base: Plan) -> None:
        """`base` has the flags and settings that hold for every match."""
        self._base = base
        self.quit = False
        self.plan: Plan | None = None
        worlds = list(dict.fromkeys([base.world or GAME_WORLD, *(folder.name for folder in installed())]))
        self._world = Item("World", options=worlds, value=worlds[0])
        self._laps = Item(
            "Laps", options=[str(laps) for laps in sorted({*_LAPS, base.laps or 3})], value=str(base.laps or 3)
        )
        self._bot = Item("Bot", options=STRENGTHS, value=base.bot)
        self._ghost = Item("Ghost", options=("none", "my best lap's race"), value="none")
        self._private = Item("Private", options=("no", "yes"), value="no")
        self._address = Item("Address", partial(self._dial, "join"), value="")
        self._code = Item("Invite code", partial(self._dial, "join"), value="")
        with contextlib.suppress(OSError, ValueError):
            self._address.value = plain(_address_file().read_text("utf-8").strip())
        items = [
            Item("Solo", self._solo_page),
            Item("Local", self._local_page),
            Item("Host", self._host_page),
            Item("Join", self._join_page),
            Item("Replays", self._replays_page),
            Item("Quit", self._leave),
        ]
        note = f"Drop a replay here to watch it. Your name and keys are in {settings_path()}"
        self.menu = Menu("Multiverse P2P", items, self._point_at_quit, note)

    def _point_at_quit(self) -> None:
        self.menu.chosen = len(self.menu.items) - 1

    def _leave(self) -> None:
        self.quit = True

    def _open_page(self, title: str, items: list[Item], note: str = "") -> None:
        parent = self.menu

        def back() -> None:
            self.menu = parent

        shown = [item for item in items if item is not self._world or len(item.options) > 1]
        parent.problem = ""
        self.menu = Menu(title, [*shown, Item("Back", back)], back, note)

    def _start(self, mode: str, **changes: Any) -> None:
        self.menu.problem = ""
        base = self._base
        laps = int(self._laps.value or 3)
        plan = replace(base, mode=mode, world=self._world.value, laps=laps, bot=self._bot.value or base.bot)
        self.plan = replace(plan, **changes)

    def watch(self, path: Path) -> None:
        self._start("replay", replay=path, world=self._base.world)

    def _solo_page(self) -> None:
        def race() -> None:
            self._start("solo", ghost=None if self._ghost.value == "none" else BEST)

        self._open_page("Solo", [Item("Race", race), self._bot, self._laps, self._ghost, self._world])

    def _local_page(self) -> None:
        items = [Item("Race", partial(self._start, "local")), self._laps, self._world]
        self._open_page("Local", items, "Two players on a split screen. The first gamepad is Blue's.")

    def _host_page(self) -> None:
        def host() -> None:
            self._start("host", invite="" if self._private.value == "yes" else None)

        items = [Item("Wait for a friend", host), self._laps, self._private, self._world]
        self._open_page("Host", items, "A private race needs its invite code.")

    def _join_page(self) -> None:
        buttons = [Item("Join", partial(self._dial, "join")), Item("Watch", partial(self._dial, "watch"))]
        note = "Type the host's address, or paste the whole line that the host sent with Ctrl+V."
        self._open_page("Join", [self._address, self._code, *buttons, self._world], note)

    def _dial(self, mode: str) -> None:
        typed = self._address.value or ""
        flags = dict(re.findall(r"--(join|invite|world)\s+(\S+)", typed))
        address = flags.get("join", typed)
        code = flags.get("invite", (self._code.value or "").strip())
        try:
            where = parse_address(address, self._base.address.port)
            if code:
                invite_secret(code)
        except LockstepError as error:
            self.menu.problem = str(error)
            return
        with contextlib.suppress(OSError):
            _address_file().write_text(address, "utf-8")
        self._start(mode, address=where, invite=code or None, world=flags.get("world", self._base.world))

    def _replays_page(self) -> None:
        items = []
        for path, written_at in list_replays():
            label = re.sub(r"^race-\d{8}-\d{6}-?", "", path.stem).replace("-vs-", " vs ").replace("_", " ") or "race"
            when = time.strftime("%d %b %H:%M", time.localtime(written_at))
            items.append(Item(f"{when}   {plain(label, 40)}", partial(self._replay_page, path)))
        self._open_page("Replays", items, "" if items else "Every race is saved here.")

    def _replay_page(self, path: Path) -> None:
        ghost = Item("Race its winner's ghost", lambda: self._start("solo", ghost=str(path)))
        self._open_page("Replay", [Item("Watch", partial(self.watch, path)), ghost], plain(path))
