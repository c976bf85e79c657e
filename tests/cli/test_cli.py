"""The program as users run it, on loopback."""

import contextlib
import io
import json
import os
import signal
import socket
import sys
from dataclasses import replace

import pytest
from processes import DEMO, HOST, ROOT, SOLO, assert_agree, verified, wait_for

from lockstep import read_replay
from multiverse_p2p.cli import main
from multiverse_p2p.worlds.bundle import save_bundle


def patched(code):
    return (
        sys.executable,
        "-c",
        f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{code}\nfrom multiverse_p2p.cli import main; sys.exit(main())",
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_two_bots_race_a_private_lap_with_spectators_and_no_training_code(launch):
    bare = patched("sys.modules.update(dict.fromkeys(['torch', 'numba', 'pygame', 'multiverse_p2p.lab']))")
    host = launch("host", *HOST, "--laps", 1, "--invite", program=bare)
    _, *where = host.join_flags()
    early = launch("early", "--watch", *where, "--headless", program=bare)
    wait_for(lambda: "waiting for a guest" in early.out, "the early spectator")
    guest = launch("guest", "--join", *where, "--headless", program=bare)
    host.reach(300)
    reports = assert_agree(host, guest, early, launch("late", "--watch", *where, "--headless"))
    assert {(r["end_reason"], r["winner"], r["desyncs"]) for r in reports} in (
        {("finished", seat, 0)} for seat in (0, 1)
    )


def test_a_flipped_bit_on_each_side_is_repaired_across_back_ends(launch):
    host = launch("host", *HOST, "--ticks", 120, "--corrupt-at", 30, "--driver", "random")
    guest = launch("guest", *host.join_flags(), "--headless", "--corrupt-at", 80, "--backend", "numpy")
    for report in assert_agree(host, guest):
        assert (report["ticks"], report["desyncs"], report["repairs"], report["snapshots"]) == (120, 2, 2, 0)
    assert "tick 30;" in guest.out and "tick 80;" in host.out


def test_a_persistent_fault_ends_in_one_message_and_a_diagnosis(launch):
    broken = patched(
        "from multiverse_p2p.worlds.race import Race; step = Race.step\n"
        "Race.step = lambda self, s, i: self.world.corrupt(step(self, s, i)) if s.tick >= 39 else step(self, s, i)"
    )
    host = launch("host", *HOST, program=broken)
    guest = launch("guest", *host.join_flags(), "--headless")
    for peer, parts in ((host, ["cars"]), (guest, [])):
        assert peer.finish(1)["end_reason"] == "desync"
        assert peer.err.count("\n") == 1 and "desync.json" in peer.err
        assert (
            json.loads(peer.replay.with_suffix(".desync.json").read_text())["parts_that_differ_from_the_referee"]
            == parts
        )
        assert verified(peer.replay)["ticks"] == 40


def test_a_killed_guest_keeps_its_replay_and_gets_its_seat_back(launch):
    host = launch("host", *HOST, "--ticks", 210)
    guest = launch("guest", *host.join_flags(), "--headless", "--driver", "random")
    host.reach(90)
    guest.kill()
    assert verified(guest.replay)["ticks"] >= 90 - 30
    assert_agree(host, launch("again", *host.join_flags(), "--headless"))


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_leaving_forfeits_and_a_guest_may_come_first(launch):
    port = free_port()
    guest = launch("guest", "--join", f" tcp://localhost:{port} ", "--headless", "--wait", 60)
    wait_for(lambda: "Waiting for the host" in guest.out, "the guest's notice")
    host = launch("host", *HOST, "--port", port)
    host.reach(15)
    host.process.send_signal(signal.SIGINT)
    assert [(r["winner"], r["end_reason"]) for r in (host.finish(), guest.finish())] == [(1, "left"), (1, "forfeit")]
    assert verified(host.replay)["winner"] == 1


def test_another_world_or_protocol_is_named_on_both_sides(launch, world, tmp_path):
    other = replace(world.bundle, files={}, tensors=world.bundle.tensors | {"extra": world.track.gates})
    save_bundle(other, tmp_path / "other", {})
    host = launch("host", *HOST)
    guests = {
        f"the world differs: the host has {world.bundle.identity}, the guest {other.identity}": launch(
            "a", *host.join_flags(), "--headless", "--world", tmp_path / "other"
        ),
        "the protocol differs: the host has 3, the guest 4": launch(
            "b",
            *host.join_flags(),
            "--headless",
            program=patched("from lockstep.protocol import wire; wire.PROTOCOL_VERSION = 4"),
        ),
    }
    for message, guest in guests.items():
        assert guest.finish(1)["end_reason"] == "error"
        assert guest.err.count("\n") == 1 and message in guest.err and host.err.count(message) == 1
    assert main(["verify", str(DEMO), "--world", str(tmp_path / "other")]) == 1


def test_a_name_that_the_terminal_cannot_show_stops_nothing(run, ring, tmp_path):
    (tmp_path / "home" / "settings.ini").write_text("second name = Zoë", "utf-8")
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii")) as terminal:
        assert run("--local", "--headless", "--world", "ring", "--laps", 1)[0] == 0
    assert b"Zo? wins" in terminal.buffer.getvalue()


def test_the_demo_replay_still_verifies(tmp_path):
    (tmp_path / "demo.mvr").write_bytes(DEMO.read_bytes())
    report = verified(tmp_path / "demo.mvr")
    assert (report["end_reason"], report["ticks"]) == ("finished", read_replay(DEMO).ticks)


def test_a_seeded_race_repeats_and_no_replay_is_overwritten(run, tmp_path):
    for seed in (4, 4, 5):
        assert (
            run(
                "--local",
                "--world",
                "circuit",
                "--headless",
                "--driver",
                "random",
                "--ticks",
                20,
                "--seed",
                seed,
                "--record",
                tmp_path / "r.mvr",
            )[0]
            == 0
        )
    first, second, third = ((tmp_path / name).read_bytes() for name in ("r-earlier.mvr", "r-earlier-2.mvr", "r.mvr"))
    assert first == second != third
    assert run(*SOLO, "--ticks", 5)[0] == 0
    (saved,) = (tmp_path / "home" / "replays").iterdir()
    assert "after 5 ticks" in run("--replay", saved, "--headless")[1]


def test_failures_give_one_line_that_names_the_cause(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        cases = {
            f"port {port} is already in use": (*HOST, "--port", port),
            "no host answered": ("--join", f"127.0.0.1:{free_port()}", "--headless", "--wait", 1),
            "no world or folder called 'moon'": (*SOLO, "--world", "moon"),
            "no best lap in this world yet": (*SOLO, "--ghost", "best"),
            "cannot write the replay": (*SOLO, "--record", tmp_path),
            "is not a replay": ("verify", ROOT / "README.md"),
            "cannot read": ("--replay", tmp_path / "none.mvr", "--headless"),
        }
        for cause, words in cases.items():
            status, _, err = run(*words, "--report", tmp_path / "report.json")
            assert (status, err.count("\n")) == (1, 1) and cause in err
            assert cause in json.loads((tmp_path / "report.json").read_text())["error"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--host --solo", "not allowed"),
        ("--solo --laps 0", "--laps"),
        ("--join 127.0.0.1:99999", "port"),
        ("--join 127.0.0.1 --invite", "needs the code"),
        ("--join 127.0.0.1 --invite abc", "not an invite code"),
        ("--solo --headless --driver human", "needs a window"),
        ("--solo --corrupt-at 3", "--corrupt-at goes with"),
        ("--headless", "needs one of"),
        ("--solo --world circuit --seats 4", "'circuit' has 2 seats"),
        ("--host --world circuit --track mirage", "has only its own track"),
        ("--local --world circuit --weather rain", "has no weather"),
        ("--trial --world circuit", "no place for a car alone"),
        ("--host --bots 2", "give --seats 3"),
        ("--solo --bots 1", "--bots goes with"),
        ("--trial --seats 3", "--seats goes with"),
        ("--solo --driver mine", "MODULE:NAME"),
        ("--local --ghost x", "--ghost goes with --solo"),
        ("export a.mvr a.avi", ".mp4 or .gif"),
        ("export a.mvr a.gif --to soon", "must be a time"),
        ("train --preset frames-cpu", "needs footage"),
        ("race", "no command 'race'"),
    ],
)
def test_bad_usage_exits_with_2(run, words, cause):
    status, _, err = run(*words.split())
    assert (status, err.count("\n")) == (2, 1) and cause in err


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_no_display_is_named(launch):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    solo = launch(
        "solo",
        "--solo",
        "--world",
        "circuit",
        env={name: value for name, value in os.environ.items() if name not in hidden},
    )
    solo.finish(1)
    assert solo.err.count("\n") == 1 and "no display" in solo.err and "--headless" in solo.err
