"""Works out what a line asks for on a thread of its own, so that no frame waits for the model."""

from concurrent.futures import Future, ThreadPoolExecutor

from ..matches.facts.speech import Line, Voice
from ..matches.saved.presets import BUILT_IN, Presets, own_presets
from ..matches.setup.hearing import hear
from ..system.errors import MultiverseError

_THREAD = ThreadPoolExecutor(1, "words")


class Listener:
    def __init__(self) -> None:
        self.problem = ""
        self.presets: Presets = BUILT_IN
        self._asked: tuple[str, Voice] | None = None
        self._answer: Future[Line] | None = None
        self._last = Line("")
        try:
            self.presets = BUILT_IN | own_presets()
        except MultiverseError as error:
            self.problem = str(error)

    def _hear(self, text: str, voice: Voice) -> Line:
        try:
            return hear(text, voice, self.presets)
        except MultiverseError as error:
            return Line(text, objection=str(error))

    def heard(self, text: str, voice: Voice) -> Line | None:
        """None until it is known. Ask on every frame."""
        if self._answer is None or (self._answer.done() and self._asked != (text, voice)):
            self._asked = text, voice
            self._answer = _THREAD.submit(self._hear, text, voice)
        if not self._answer.done():
            return None
        self._last = self._answer.result()
        return self._last if self._asked == (text, voice) else None

    def latest(self, text: str, voice: Voice) -> Line:
        """To show: it may be of the text as it was a key ago."""
        self.heard(text, voice)
        return self._last
