"""Runs the match that the flags ask for, with a window or without, or opens the menu."""

import contextlib
import signal
import threading
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import fields

from ..matches.match import Report
from ..matches.plan import Plan, open_match
from ..matches.settings import read_settings


@contextlib.contextmanager
def _stop_on_signals() -> Iterator[threading.Event]:
    """Ctrl-C leaves between ticks, so the rival is told and the replay is whole."""
    stop = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def run(args: Namespace, report: Report) -> None:
    settings = read_settings()
    flags = {field.name: value for field in fields(Plan) if (value := getattr(args, field.name, None)) is not None}
    plan = Plan(**{"bot": settings["bot"], "name": settings["name"], "second_name": settings["second name"]} | flags)
    with _stop_on_signals() as stop:
        if not plan.headless:
            from ..ui.app import run_window

            run_window(plan, settings, report, stop)
            return
        with contextlib.closing(open_match(plan, report)) as match:
            match.race.world.compile_in_background(picture=False)
            while not (match.done or stop.is_set()):
                match.pump()
