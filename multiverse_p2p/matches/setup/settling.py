"""What a plan leaves open, and what its world cannot honour. None of it needs the world to be running."""

from dataclasses import replace
from pathlib import Path

from lockstep import read_replay

from ...system.errors import MultiverseError, UsageError, WorldError
from ...system.files import typed_path
from ...system.user_code import names_code
from ...tracks.loading import load_track
from ...worlds.bundle import CIRCUIT_WORLD, GAME_WORLD, IMPORTED_WORLD, find_world
from ...worlds.conditions import Conditions
from ...worlds.loading import class_of, find_bundle, world_names
from ...worlds.packs import is_received
from ...worlds.race import conditions_in, track_in
from ...worlds.world import Abilities
from ..facts.choices import Choices
from ..saved.ghost import BEST, NONE
from ..saved.recording import folder_of_world
from ..saved.records import Course, has_own, latest_own, own_best
from .plan import Plan

_FEWEST_TRIAL_LAPS = 2  # so that one of them is a flying lap


def _asks_for_a_course(choices: Choices) -> bool:
    return bool(choices.track or choices.random_tracks or choices.conditions)


def _circuit_has_the_only_record(plan: Plan) -> bool:
    if plan.mode == "trial" or plan.choices.race_seats > 2 or _asks_for_a_course(plan.choices):
        return False
    return not has_own(find_bundle(GAME_WORLD).identity) and has_own(find_bundle(CIRCUIT_WORLD).identity)


def _on_course_of(plan: Plan, path: Path, same_laps: bool) -> Plan:
    """The flags that were given stand."""
    replay = read_replay(path)
    try:
        track = track_in(replay.terms)
        conditions = conditions_in(replay.terms.options)
    except ValueError as error:
        raise MultiverseError(f"{path} is damaged: {error}") from error
    plan = replace(plan, world=plan.world or str(folder_of_world(path, replay)))
    if replay.about.get("world") != find_bundle(plan.world or GAME_WORLD).identity:
        return plan  # the ghost will say so
    choices = plan.choices
    if track and not choices.random_tracks:
        choices = replace(choices, track=choices.track or track)
    if same_laps and track:
        choices = replace(choices, laps=choices.laps or replay.terms.options.get("laps"))
    if conditions:
        choices = replace(choices, weather=choices.weather or conditions.weather, time=choices.time or conditions.time)
    return replace(plan, choices=choices)


def _with_best_laps_course(plan: Plan) -> Plan:
    """With no course named, it is the default one or, if that has no record, the one that had the latest."""
    if plan.world is None and _circuit_has_the_only_record(plan):
        return replace(plan, world=CIRCUIT_WORLD)
    bundle = find_bundle(plan.world or GAME_WORLD)
    if _asks_for_a_course(plan.choices) or not class_of(bundle).abilities.tracks:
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
    choices = plan.choices
    if choices.race_seats > abilities.most_seats:
        raise refuse(f"--seats {choices.race_seats}", f"has {abilities.most_seats} seats")
    if choices.playlist and not abilities.tracks:
        raise refuse("--vote" if choices.vote else "--playlist", "has only its own track")
    if (choices.track or choices.random_tracks) and not abilities.tracks:
        raise refuse("--track", "has only its own track")
    if choices.next_tracks and not abilities.tracks:
        raise refuse("--next-tracks", "has only its own track")
    if lacking := [rule.what for rule in choices.rules if rule.what not in abilities.changes]:
        raise refuse("--rules", f"cannot change its {lacking[0]}")
    if choices.conditions and not abilities.conditions:
        raise refuse("--weather" if choices.weather else "--time", "has no weather or time of day to set")


def _guest_insists_on(world: str) -> bool:
    """It may repeat the host's --world without having it, and one that it received may since have been changed."""
    try:
        return not is_received(find_world(world))
    except WorldError:
        return world == IMPORTED_WORLD or names_code(world) or world in world_names()  # these never travel


def settled(plan: Plan) -> Plan:
    """With its ghost's world and course. Raises UsageError for what the world cannot honour."""
    if plan.is_guest and plan.world and not _guest_insists_on(plan.world):
        plan = replace(plan, world=None)
    if plan.ghost == BEST:
        plan = _with_best_laps_course(plan)
    elif plan.ghost and plan.ghost != NONE:
        plan = _on_course_of(plan, typed_path(plan.ghost), same_laps=plan.mode != "trial")
    if plan.mode != "replay" and plan.world:
        bundle = find_bundle(plan.world)
        try:
            abilities = class_of(bundle).abilities
        except ImportError as error:
            raise WorldError(f"the world '{bundle.name}' cannot run here: {error}") from error
        check_abilities(plan, bundle.name, abilities)
    return plan


def choices_of(plan: Plan, abilities: Abilities, seed: int) -> Choices:
    """For the plan's first race."""
    choices = plan.choices.suited_to(abilities, seed)
    if plan.mode == "solo":
        return replace(choices, bots=choices.race_seats - 1)
    if plan.mode == "trial":
        laps = choices.laps or max(choices.race_laps, _FEWEST_TRIAL_LAPS)
        return replace(choices, laps=laps, seats=1, bots=0, random_tracks=False, races=1, grid=())
    return choices
