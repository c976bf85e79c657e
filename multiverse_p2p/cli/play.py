"""Runs the match that the flags ask for, with a window or without, or opens the menu."""

import contextlib
import sys
import threading
from argparse import Namespace
from dataclasses import replace

from ..drivers.policy import load_policy
from ..matches.facts.report import MatchReport
from ..matches.facts.travel import WorldOffered
from ..matches.loops.match import MatchLoop
from ..matches.opening import open_match
from ..matches.setup.lobby import Cancelled
from ..matches.setup.plan import FLAGS, Plan, plan_of
from ..matches.setup.settings import read_settings
from ..matches.setup.settling import settled
from ..ui import console, words
from .asking import can_ask, says_yes


def _open_headless(plan: Plan, report: MatchReport, stop: threading.Event) -> MatchLoop:
    try:
        return open_match(plan, report, announce=console.announce, cancelled=stop.is_set)
    except WorldOffered as offered:
        if not (can_ask() and says_yes(words.offer_question(offered.offer), stop)):
            raise
        return _open_headless(replace(plan, accepted=offered.offer), report, stop)


def run(args: Namespace, report: MatchReport) -> None:
    settings = read_settings()
    if settings.notice:
        print(f"multiverse-p2p: {settings.notice}", file=sys.stderr)
    from_settings = {"bot": settings["bot"], "name": settings["name"], "other_names": settings.names[1:]}
    from_settings["no_heir"] = not settings["heir"] and args.mode != "menu"  # the menu asks them for each room
    given = {name: value for name, value in vars(args).items() if name in FLAGS and value is not None}
    plan = settled(plan_of(**from_settings | given))
    if (track := plan.choices.track) and track.notes:
        print(f"For {track.name}, the import {'; '.join(track.notes)}.")
    if ":" in plan.driver:
        load_policy(plan.driver)  # a slip in its name is told before the wait for a world or a guest
    stop = args.stop_request.defer()  # so that we leave between ticks: the rivals are told, and the replay is whole
    with contextlib.suppress(Cancelled):
        if not plan.headless:
            from ..ui.app import run_window

            run_window(
                replace(plan, name=args.name or "") if plan.mode == "menu" else plan,
                settings,
                report,
                stop,
                args.opened,
            )
            return
        with contextlib.closing(_open_headless(plan, report, stop)) as match:
            match.world.compile_in_background(picture=False)
            while not (match.done or stop.is_set()):
                match.pump()
