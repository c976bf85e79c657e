"""Real launcher processes, for tests and trials."""

import json
import re
import shlex
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from lockstep import LockstepError, read_replay
from multiverse_p2p.cli import main

ROOT = Path(__file__).resolve().parents[1]
DEMO = ROOT / "replays" / "demo.mvr"

CIRCUIT = ("--world", "circuit")
SOLO = ("--solo", "--headless", *CIRCUIT)
HOST = ("--host", "--bind", "127.0.0.1", "--port", 0, "--headless", *CIRCUIT)  # a later --world takes its place
REPORT_KEYS = {
    "ticks", "checksum", "ticks_per_s", "rollbacks", "resimulated_ticks", "desyncs", "repairs", "bytes_sent",
    "backend", "winner", "end_reason",
}  # fmt: skip


def wait_for(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


class Launch:
    """A peer that keeps its output, report and replay in `folder`."""

    def __init__(
        self, folder, name, *flags, prefix=(), program=(sys.executable, ROOT / "launcher.py"), record=True, **options
    ):
        self.replay, self._report, self._out, self._err = (
            folder / f"{name}.{x}" for x in ("mvr", "json", "out", "err")
        )
        command = [*prefix, *program, *flags, *("--record", self.replay) * record, "--report", self._report]
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=err, **options)

    @property
    def out(self):
        return self._out.read_text()

    @property
    def err(self):
        return self._err.read_text()

    def join_flags(self):
        """What the host tells its friend to type."""
        line = wait_for(lambda: re.search(r"--join .*\n", self.out) or self.process.poll() is not None, "the host")
        assert line is not True, self.err
        return shlex.split(line[0])

    def recorded_ticks(self):
        try:
            return read_replay(self.replay).ticks
        except LockstepError:
            return 0

    def reach(self, tick):
        wait_for(lambda: self.recorded_ticks() >= tick, f"tick {tick}")

    def finish(self, status=0, seconds=120):
        assert self.process.wait(seconds) == status, self.err
        return json.loads(self._report.read_text())

    def kill(self):
        self.process.kill()
        self.process.wait()


def verified(path, *flags):
    assert main(["verify", str(path), "--report", f"{path}.json", *map(str, flags)]) == 0
    return json.loads(path.with_name(path.name + ".json").read_text())


def assert_agree(*peers, flags=()):
    """Replays that hold the same race are run only once."""
    reports = [peer.finish() for peer in peers]
    races = []
    for peer, report in zip(peers, reports, strict=True):
        assert report.keys() >= REPORT_KEYS
        assert report["checksum"] == reports[0]["checksum"]
        replay = read_replay(peer.replay)
        assert replay.outcome is not None
        if (race := replace(replay, about={}, outcome=None)) not in races:
            assert verified(peer.replay, *flags)["checksum"] == report["checksum"]
            races.append(race)
    return reports
