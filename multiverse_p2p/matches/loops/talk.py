"""One machine's lines: those that wait their turn, those that --say has yet to type, and those that were heard."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator, Sequence

from lockstep import Allowance

from ...language.understanding import shipped_tagger
from ...system.errors import MultiverseError
from ..facts.events import Announce, PeerNotice
from ..facts.speech import Cue, Line, Said, Voice
from ..saved.presets import BUILT_IN, own_presets
from ..setup.hearing import hear

_MOST_WAITING = 3
_MOST_KEPT = 30


class Talk:
    def __init__(self, announce: Announce) -> None:
        self.heard: tuple[Said, ...] = ()
        self._announce = announce
        self._presets = BUILT_IN
        self._script: Sequence[Cue] = ()
        self._cues: deque[Cue] = deque()
        self._waiting: deque[Line] = deque()
        self._allowance = Allowance()

    def follow_script(self, script: Sequence[Cue]) -> None:
        """In every race. The model is loaded now, so that no tick waits for it."""
        self._script = sorted(script, key=lambda cue: cue.tick)
        if script:
            shipped_tagger()
            with contextlib.suppress(MultiverseError):  # the built-in ones are still there
                self._presets = BUILT_IN | own_presets()

    def begin_race(self) -> None:
        self._cues = deque(self._script)

    def say(self, line: Line) -> bool:
        """From any thread. False if too many are waiting already."""
        if len(self._waiting) >= _MOST_WAITING:
            return False
        self._waiting.append(line)
        return True

    def is_cued(self, tick: int) -> bool:
        return bool(self._cues) and self._cues[0].tick <= tick

    def type_cue(self, voice: Voice) -> None:
        line = hear(self._cues.popleft().text, voice, self._presets)
        if line.objection:
            self._announce(PeerNotice(f"'{line.text}' changes nothing: {line.objection}"))
        self._waiting.append(line)

    def due(self, rationed: bool) -> Iterator[Line]:
        while self._waiting and (not rationed or self._allowance.take(time.perf_counter())):
            yield self._waiting.popleft()

    def note(self, said: Said) -> None:
        self.heard = (*self.heard, said)[-_MOST_KEPT:]
        self._announce(said)
