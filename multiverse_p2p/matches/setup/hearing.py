"""From what a player types to what is sent: a preset, the changes that a sentence asks for, or chat."""

from collections.abc import Sequence

from lockstep import plain, plain_remark

from ...language.understanding import understand
from ...system.errors import UsageError
from ...worlds.changes import Change
from ..facts.names import is_a_bots
from ..facts.speech import Line, Voice
from ..saved.presets import BUILT_IN, Presets, find_preset, own_presets


def _asked_for(text: str, names: Sequence[str], seat: int | None, presets: Presets) -> tuple[Change, ...]:
    bots = [seat for seat, name in enumerate(names) if is_a_bots(name)]
    preset = () if text.endswith("?") else find_preset(text, presets)  # "ice?" only wonders
    return preset or understand(text, names, seat, bots=bots)


def hear(typed: str, voice: Voice, presets: Presets) -> Line:
    text = plain_remark(typed)
    changes = _asked_for(text, voice.names, voice.seat, presets)
    if lacking := next((change.what for change in changes if change.what not in voice.takes), None):
        return Line(text, objection=f"this world cannot change its {lacking}")
    if changes and not voice.may_change:
        return Line(text, objection="the host has not let you change the world")
    return Line(text, changes)


def starting_rules(text: str, names: Sequence[str]) -> tuple[Change, ...]:
    """Of --rules. `names` are the seats', as far as they are known."""
    presets = BUILT_IN if find_preset(text, BUILT_IN) else BUILT_IN | own_presets()
    if rules := _asked_for(text, names, 0, presets):
        return rules
    raise UsageError(
        f"--rules takes a preset ({', '.join(presets)}) or a sentence such as 'rain, and half the leader's grip', "
        f"and '{plain(text, 60)}' asks for no change that is clear; call a guest by the colour of its car"
    )
