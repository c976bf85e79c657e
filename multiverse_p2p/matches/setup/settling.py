"""What a plan leaves open, and what its world cannot honour. None of it needs the world to be running."""

from dataclasses import replace
from pathlib import Path

from lockstep import read_replay

from ...system.errors import MultiverseError, UsageError, WorldError
from ...system.files import typed_path
from ...tracks.document import Track
from ...tracks.loading import load_track, name_key
from ...worlds.bundle import CIRCUIT_WORLD, GAME_WORLD, Bundle, find_world, load_bundle
from ...worlds.conditions import Conditions
from ...worlds.loading import class_of
from ...worlds.race import conditions_in, track_in
from ...worlds.world import Abilities
from ..facts.room import Choices
from ..saved.ghost import BEST, NONE
from ..saved.recording import folder_of_world
from ..saved.records import Course, has_own, latest_own, own_best
from .plan import Plan

_FEWEST_TRIAL_LAPS = 2  # so that one of them is a flying lap


def _bundle(world: str | Path) -> Bundle:
    return load_bundle(find_world(world))


def _is_random(track: str | Track | None) -> bool:
    return isinstance(track, str) and name_key(track) == "random"


def _asks_for_a_course(plan: Plan) -> bool:
    return bool(plan.track or plan.weather or plan.time)


def _circuit_has_the_only_record(plan: Plan) -> bool:
    if plan.mode == "trial" or plan.seats > 2 or _asks_for_a_course(plan):
        return False
    return not has_own(_bundle(GAME_WORLD).identity) and has_own(_bundle(CIRCUIT_WORLD).identity)


def _on_course_of(plan: Plan, path: Path, same_laps: bool) -> Plan:
    """The flags that were given stand."""
    replay = read_replay(path)
    try:
        track = track_in(replay.terms)
        conditions = conditions_in(replay.terms.options)
    except ValueError as error:
        raise MultiverseError(f"{path} is damaged: {error}") from error
    plan = replace(plan, world=plan.world or str(folder_of_world(path, replay)))
    if replay.about.get("world") != _bundle(plan.world or GAME_WORLD).identity:
        return plan  # the ghost will say so
    if track:
        laps = replay.terms.options.get("laps") if same_laps else None
        plan = replace(plan, track=plan.track or track, laps=plan.laps or laps)
    if conditions:
        plan = replace(plan, weather=plan.weather or conditions.weather, time=plan.time or conditions.time)
    return plan


def _with_best_laps_course(plan: Plan) -> Plan:
    """With no course named, it is the default one or, if that has no record, the one that had the latest."""
    if plan.world is None and _circuit_has_the_only_record(plan):
        return replace(plan, world=CIRCUIT_WORLD)
    bundle = _bundle(plan.world or GAME_WORLD)
    if _asks_for_a_course(plan) or not class_of(bundle).abilities.tracks:
        return plan
    latest = latest_own(bundle.identity)
    if own_best(Course(bundle.identity, load_track().identity, Conditions())) or not (latest and latest.replay):
        return plan
    return _on_course_of(plan, latest.replay, same_laps=False)


def check_abilities(plan: Plan, world: str, abilities: Abilities) -> None:
    def refuse(flag: str, reason: str) -> UsageError:
        return UsageError(f"{flag} needs another world, such as '{GAME_WORLD}': '{world}' {reason}")

    if plan.mode == "trial" and not abilities.trials:
        raise refuse("--trial", "has no place for a car alone" if abilities.cars else "has no laps to time")
    if plan.seats > abilities.most_seats:
        raise refuse(f"--seats {plan.seats}", f"has {abilities.most_seats} seats")
    if (plan.track or plan.next_tracks) and not abilities.tracks:
        raise refuse("--track" if plan.track else "--next-tracks", "has only its own track")
    if (plan.weather or plan.time) and not abilities.conditions:
        raise refuse("--weather" if plan.weather else "--time", "has no weather or time of day to set")


def settled(plan: Plan) -> Plan:
    """With its ghost's world and course. Raises UsageError for what the world cannot honour."""
    if plan.ghost == BEST:
        plan = _with_best_laps_course(plan)
    elif plan.ghost and plan.ghost != NONE:
        plan = _on_course_of(plan, typed_path(plan.ghost), same_laps=plan.mode != "trial")
    if plan.mode != "replay" and plan.world:
        bundle = _bundle(plan.world)
        try:
            abilities = class_of(bundle).abilities
        except ImportError as error:
            raise WorldError(f"the world '{bundle.name}' cannot run here: {error}") from error
        check_abilities(plan, bundle.name, abilities)
    if isinstance(plan.track, str) and not _is_random(plan.track) and plan.mode not in ("join", "watch"):
        plan = replace(plan, track=load_track(plan.track))  # its faults are told before the wait for a world
    return plan


def choices_of(plan: Plan, abilities: Abilities, seed: int) -> Choices:
    track = None
    if abilities.tracks:
        track = plan.track.checked() if isinstance(plan.track, Track) else load_track(plan.track, seed)
    choices = Choices(
        laps=plan.laps,
        seats=plan.seats,
        bots=plan.seats - 1 if plan.mode == "solo" else plan.bots,
        bot=plan.bot,
        track=track,
        random_tracks=_is_random(plan.track),
        next_tracks=plan.next_tracks,
        conditions=Conditions(plan.weather or "clear", plan.time or "day") if abilities.conditions else None,
        races=plan.races,
        grid=plan.grid if abilities.grid else (),
    )
    if plan.mode == "trial":
        laps = plan.laps or max(choices.race_laps, _FEWEST_TRIAL_LAPS)
        return replace(choices, laps=laps, seats=1, bots=0, random_tracks=False)
    return choices
