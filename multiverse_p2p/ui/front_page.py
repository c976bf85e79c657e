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
from ..worlds.bundle import DEFAULT_WORLD, installed
from .menu import Item, Menu

_LAPS = (1, 2, 3, 5, 10)


def _address_file() -> Path:
    return data_folder() / "last-address.txt"


class FrontPage:
    def __init__(self, base: Plan) -> None:
        """`base` has the flags and settings that hold for every match."""
        self._base, self.quit = base, False
        self.plan: Plan | None = None
        worlds = list(dict.fromkeys([base.world or DEFAULT_WORLD, *(folder.name for folder in installed())]))
        self._world = Item("World", options=worlds, value=worlds[0])
        self._laps = Item("Laps", options=[str(laps) for laps in sorted({*_LAPS, base.laps})], value=str(base.laps))
        self._bot = Item("Bot", options=list(STRENGTHS), value=base.bot)
        self._ghost = Item("Ghost", options=("none", "my best lap's race"), value="none")
        self._private = Item("Private", options=("no", "yes"), value="no")
        self._address, self._code = (
            Item(label, partial(self._call, "join"), value="") for label in ("Address", "Invite code")
        )
        with contextlib.suppress(OSError, ValueError):
            self._address.value = plain(_address_file().read_text("utf-8").strip())
        pages = {
            "Solo": self._solo, "Local": self._local, "Host": self._host, "Join": self._join,
            "Replays": self._replays, "Quit": self._leave,
        }  # fmt: skip
        items = [Item(label, action) for label, action in pages.items()]
        note = f"Drop a replay here to watch it. Your name and keys are in {settings_path()}"
        self.menu = self._main = Menu(
            "Multiverse P2P", items, lambda: setattr(self._main, "chosen", len(items) - 1), note
        )

    def _leave(self) -> None:
        self.quit = True

    def _page(self, title: str, items: list[Item], note: str = "") -> None:
        back = partial(setattr, self, "menu", self.menu)
        shown = [item for item in items if item is not self._world or len(item.options) > 1]
        self.menu.problem = ""
        self.menu = Menu(title, [*shown, Item("Back", back)], back, note)

    def _start(self, mode: str, **changes: Any) -> None:
        self.menu.problem = ""
        choices: dict[str, Any] = {
            "world": self._world.value,
            "laps": int(self._laps.value or 1),
            "bot": self._bot.value,
        }
        self.plan = replace(self._base, mode=mode, **choices | changes)

    def watch(self, path: Path) -> None:
        self._start("replay", replay=path, world=self._base.world)

    def _solo(self) -> None:
        start = Item("Race", lambda: self._start("solo", ghost=None if self._ghost.value == "none" else BEST))
        self._page("Solo", [start, self._bot, self._laps, self._ghost, self._world])

    def _local(self) -> None:
        items = [Item("Race", partial(self._start, "local")), self._laps, self._world]
        self._page("Local", items, "Two players on a split screen. The first gamepad is Blue's.")

    def _host(self) -> None:
        start = Item(
            "Wait for a friend", lambda: self._start("host", invite="" if self._private.value == "yes" else None)
        )
        self._page("Host", [start, self._laps, self._private, self._world], "A private race needs its invite code.")

    def _join(self) -> None:
        buttons = [Item("Join", partial(self._call, "join")), Item("Watch", partial(self._call, "watch"))]
        note = "Type the host's address, or paste the whole line that the host sent with Ctrl+V."
        self._page("Join", [self._address, self._code, *buttons, self._world], note)

    def _call(self, mode: str) -> None:
        typed = self._address.value or ""
        flags = dict(re.findall(r"--(join|invite|world)\s+(\S+)", typed))
        address, code = flags.get("join", typed), flags.get("invite", (self._code.value or "").strip())
        try:
            where = parse_address(address, self._base.address.port)
            if code:
                invite_secret(code)
        except LockstepError as error:
            self.menu.problem = str(error)
            return
        with contextlib.suppress(OSError):
            _address_file().write_text(address, "utf-8")
        self._start(mode, address=where, invite=code or None, world=flags.get("world", self._world.value))

    def _replays(self) -> None:
        items = []
        for path, modified in list_replays():
            label = re.sub(r"^race-\d{8}-\d{6}-?", "", path.stem).replace("-vs-", " vs ").replace("_", " ") or "race"
            when = time.strftime("%d %b %H:%M", time.localtime(modified))
            items.append(Item(f"{when}   {plain(label, 40)}", partial(self._replay, path)))
        self._page("Replays", items, "" if items else "Every race is saved here.")

    def _replay(self, path: Path) -> None:
        ghost = Item("Race its winner's ghost", lambda: self._start("solo", ghost=str(path)))
        self._page("Replay", [Item("Watch", partial(self.watch, path)), ghost], plain(path))
