"""Choosing the rules that a race starts with, keeping presets, and saying who may speak."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from lockstep import LONGEST_REMARK

from ...matches.facts.choices import Choices
from ...matches.facts.names import SEAT_NAMES
from ...matches.facts.speech import SPEAKERS, Voice
from ...matches.loops.online import OnlineMatch
from ...matches.saved.presets import BUILT_IN, LONGEST_NAME, Presets, own_presets, save_preset
from ...worlds.changes import MOST_AT_ONCE
from ...worlds.world import Abilities
from .. import boards, sayings, words
from ..listener import Listener
from .items import Button, Choice, Field, Item, choice, switch
from .menu import Page, Pages
from .speaking import verdict

Choose = Callable[[Choices], object]
_SPEAKERS = {"host": "Only you", "players": "Players too", "spectators": "Spectators too", "everyone": "Everyone"}


def _with_preset(choices: Choices, presets: Presets, name: str) -> Choices:
    return replace(choices, rules=()).with_changes(presets[name])


def _name_of(choices: Choices, presets: Presets) -> str:
    return next((name for name in presets if _with_preset(choices, presets, name) == choices), "Your own")


class RulesPage(Page):
    title = "Rules"
    subtitle = "A lap under changed rules is no record"

    def __init__(self, pages: Pages, abilities: Abilities, choices: Choices, choose: Choose) -> None:
        super().__init__(pages)
        self._choices = choices
        self._choose = choose
        self._voice = Voice(SEAT_NAMES[: choices.race_seats], 0, abilities.changes, in_race=False)
        self._listener = Listener()
        self._sentence = ""
        self._name = ""
        self.problem = words.sentence(self._listener.problem)

    def _take(self, choices: Choices) -> None:
        if len(choices.rules) > MOST_AT_ONCE:
            self.problem = f"A race starts with {MOST_AT_ONCE} changes at most"
            return
        self._choices = choices
        self._choose(choices)

    def _add(self) -> None:
        line = self._listener.heard(self._sentence, self._voice)
        if line and line.changes:
            self._take(self._choices.with_changes(line.changes))
            self._sentence = ""
            self._typed = None

    def _save(self, name: str, forget: bool = False) -> None:
        if not (forget or self._choices.rules):
            self.problem = "Add a change first"
            return
        save_preset(name, () if forget else self._choices.rules)
        self._listener.presets = BUILT_IN | own_presets()
        self.news = f"{name} is {'forgotten' if forget else 'saved; type its name in any race'}"

    def items(self) -> list[Item]:
        choices = self._choices
        presets = {
            name: changes
            for name, changes in self._listener.presets.items()
            if all(change.what in self._voice.takes for change in changes)
        }
        name = _name_of(choices, presets)
        line = self._listener.latest(self._sentence, self._voice)
        meaning = verdict(line if line.changes else line._replace(text="", objection=""), self._voice)[0]
        items: list[Item] = [
            choice("Preset", name, list(presets), lambda name: self._take(_with_preset(choices, presets, name)), str),
            Field(
                "Say a change",
                self._sentence,
                partial(setattr, self, "_sentence"),
                self._add,
                limit=LONGEST_REMARK,
                hint=meaning,
            ),
            Button("Add it", self._add, hint=meaning),
            Field(
                "Preset's name",
                self._name,
                partial(setattr, self, "_name"),
                lambda: self._save(self._name),
                limit=LONGEST_NAME,
            ),
            Button("Save these rules", lambda: self._save(self._name)),
        ]
        if name in presets and name not in BUILT_IN:
            items.append(Button(f"Forget {name}", partial(self._save, name, forget=True)))
        return [*items, Button("Back", self.back)]

    def draw_side(self, column: boards.Column) -> None:
        column.heading("The race starts with")
        for rule in self._choices.race_rules or BUILT_IN["Normal"]:
            column.note(words.sentence(sayings.change_words(rule)))


def rules_items(pages: Pages, abilities: Abilities, choices: Choices, choose: Choose) -> list[Item]:
    if not all(change.what in abilities.changes for changes in BUILT_IN.values() for change in changes):
        return []
    name = _name_of(choices, BUILT_IN)
    turn = choice("", name, list(BUILT_IN), lambda name: choose(_with_preset(choices, BUILT_IN, name))).turn
    hint = words.sentence(sayings.changes_words(choices.race_rules)) or "Choose it to say your own, and to save them"
    return [Choice("Rules", name, turn, lambda: pages.open(RulesPage(pages, abilities, choices, choose)), hint=hint)]


class _MutePage(Page):
    title = "Mute someone"
    subtitle = "Nobody hears them, and their words change nothing"

    def __init__(self, pages: Pages, match: OnlineMatch) -> None:
        super().__init__(pages)
        self._match = match

    def items(self) -> list[Item]:
        room = self._match.view.room
        items: list[Item] = []
        for guest in room.members[1:] if room else ():
            name = guest.name or ("A spectator" if guest.seat is None else SEAT_NAMES[guest.seat])
            muted = room is not None and guest.id in room.muted
            items.append(replace(switch(name, muted, partial(self._match.mute, guest.id)), key=str(guest.id)))
        return [*items, Button("Back", self.back)]


def speakers_items(pages: Pages, match: OnlineMatch, choices: Choices) -> list[Item]:
    """The host's."""

    def allow(speakers: str) -> None:
        match.choose(replace(choices, speakers=speakers))

    items: list[Item] = []
    if match.world.abilities.changes:
        hint = "Whose words change the world. Anyone may chat."
        items.append(choice("Who changes it", choices.speakers, list(SPEAKERS), allow, _SPEAKERS.__getitem__, hint))
    if match.view.room and len(match.view.room.members) > 1:
        items.append(Button("Mute someone", lambda: pages.open(_MutePage(pages, match))))
    return items
