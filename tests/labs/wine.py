"""Windows Python and the Windows wheels under Wine, against this Linux.

    python tests/labs/wine.py [FOLDER] [--worlds NAME ...] [--online]
    python tests/labs/wine.py [FOLDER] --run -m pytest tests/system

Both systems verify the demo replays. Then they race over loopback with their windows open, each as host and as guest,
and each verifies the other's replay. It exits with 0 only if every checksum agrees. `--run` gives the rest of the line
to the Windows Python instead. `--online` joins by code, through a stand-in relay in a network namespace that has no
way out, and so needs root and iproute2.

It needs x86-64 Linux, micromamba, uv, and Debian's wine, wine64, binutils-mingw-w64-x86-64, xvfb, xdotool and
imagemagick. FOLDER (default: build/wine) gets the Python and Wine's prefix, and in `trial/` each peer's output and a
screenshot of each race.
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from namespaces import closed_network, running_relay  # noqa: E402
from processes import Launch, wait_for  # noqa: E402

PYTHON_VERSION = "3.12"
LINKER = "x86_64-w64-mingw32-ld"
TOOLS = ("micromamba", "uv", "wine", "wineserver", LINKER, "Xvfb", "xdotool", "import")
DEMOS = {"circuit": "demo.mvr", "tour": "tour.mvr"}
RACES = {"circuit": (), "tour": ("--track", "random", "--weather", "rain", "--time", "dusk")}
TICKS = 300
LAN, RELAY_PORT = "192.168.7.2", "3340"
PATIENCE_S = 1800  # Wine may hang where Windows would fail, so every command has a limit
HOME = "Zoë Иванова"  # as a Windows account may be called
# Wine would fetch the first two. Its XInput keeps a thread that crashes once SDL has unloaded the library.
LEFT_OUT = ("mscoree", "mshtml", "winedbg.exe", "winemenubuilder.exe", "xinput1_4", "xinput1_3", "xinput9_1_0")
# Under Wine 8, Python refuses to start on a Linux file as a standard stream. It takes pipes.
THROUGH_PIPES = "bash", "-c", 'exec "$@" < <(:) > >(cat) 2> >(cat >&2)', "bash"


class System(NamedTuple):
    name: str
    python: tuple
    env: dict

    def path(self, path):
        return windows_path(path) if self.name == "Windows" else path

    def launch(self, folder, label, *flags, **options):
        program = *self.python, self.path(ROOT / "launcher.py")
        name = f"{label}-{self.name}"
        return Launch(folder, name, *flags, program=program, env=self.env, **options)


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def call(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, timeout=PATIENCE_S, **options)


def install_windows_python(folder):
    if not (folder / "python.exe").exists():
        package = f"python={PYTHON_VERSION}"
        call("micromamba", "create", "-qy", "-p", folder, "--platform", "win-64", "-c", "conda-forge", package)
    (folder / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)  # Wine 8 hangs in it, and `platform` can do without
    packages = folder / "Lib" / "site-packages"
    call(
        "uv", "pip", "install", "-q", "--python", sys.executable, "--target", packages,
        "--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON_VERSION, "--only-binary", ":all:",
        "-r", ROOT / "pyproject.toml", "--extra", "test",
    )  # fmt: skip
    # Wine 8 aborts in this call, and `shutil` can do without.
    (packages / "wine.pth").write_text("import _winapi; vars(_winapi).pop('CopyFile2', None)\n")
    # iroh takes its random bytes from a library that Wine 8 lacks. This one forwards the call to an older one.
    exports = folder / "bcryptprimitives.def"
    exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    call(LINKER, "--shared", "--entry", 0, "-o", exports.with_suffix(".dll"), exports)


@contextlib.contextmanager
def room_flags(online):
    """Gives the flags of a host that only this trial can reach."""
    if not online:
        yield "--bind", "127.0.0.1", "--port", 0
        return
    with closed_network(LAN), running_relay(LAN, RELAY_PORT):
        yield "--online", "--relay", f"http://{LAN}:{RELAY_PORT}"


@contextlib.contextmanager
def virtual_screen():
    """Gives the environment of a program that uses it."""
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1840x720x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            env = {name: value for name, value in os.environ.items() if not name.startswith(("SDL_", "PYTHON"))}
            env.pop("WAYLAND_DISPLAY", None)
            env["MULTIVERSE_P2P_DISCOVERY"] = "off"
            yield env | {"DISPLAY": f":{int(server.stdout.readline())}", "SDL_AUDIODRIVER": "dummy"}
        finally:
            server.terminate()


@contextlib.contextmanager
def windows_system(folder, env):
    python = folder / "python"
    env = env | {
        "LC_ALL": "C.UTF-8",
        "WINEPREFIX": str(folder / "prefix"),
        "WINEDEBUG": "-all",
        # Microsoft's own C runtime comes with the Python.
        "WINEDLLOVERRIDES": f"{','.join(LEFT_OUT)}=;ucrtbase=n,b",
        "WINEPATH": f"{windows_path(python)};{windows_path(python / 'Library' / 'bin')}",
        "MULTIVERSE_P2P_HOME": windows_path(folder / "trial" / HOME),
        "MULTIVERSE_P2P_CACHE": windows_path(folder / "cache" / HOME),
    }
    try:
        if not (folder / "prefix").exists():
            call("wine", "winecfg", "-v", "win10", env=env)
        yield System("Windows", (*THROUGH_PIPES, "wine", python / "python.exe"), env)
    finally:
        subprocess.run(["wineserver", "-k"], env=env, check=False, timeout=60)  # of this prefix alone


def verified_checksum(system, folder, replay):
    peer = system.launch(folder, f"verify-{replay.stem}", "verify", system.path(replay), record=False)
    try:
        report = peer.finish(seconds=PATIENCE_S)
    finally:
        peer.kill()
    print(f"  {system.name} verifies {replay.name}: {report['ticks']} ticks, {report['checksum']}", flush=True)
    return report["checksum"]


def photograph_windows(peers, env, path):
    """Side by side. It fails if a peer has none."""
    for number, peer in enumerate(peers):
        found = call("xdotool", "search", "--onlyvisible", "--pid", peer.process.pid, env=env, capture_output=True)
        call("xdotool", "windowmove", int(found.stdout), 920 * number, 20, env=env)
    call("xdotool", "sleep", 2, env=env)
    call("import", "-window", "root", path, env=env)


def race(world, hosting, joining, room, folder):
    """The checksums of both peers, and of each one's replay on the other's system."""
    label = f"{world}-hosted-by-{hosting.name}"
    rules = "--world", world, "--seed", 16, "--ticks", TICKS, *RACES[world]
    with contextlib.ExitStack() as peers:
        host = hosting.launch(folder, label, "--host", *room, "--driver", "bot", *rules)
        peers.callback(host.kill)
        wait_for(lambda: "--join" in host.out or host.process.poll() is not None, "the host", PATIENCE_S)
        guest = joining.launch(folder, label, *host.join_flags(), "--driver", "random", "--wait", PATIENCE_S)
        peers.callback(guest.kill)
        wait_for(lambda: guest.recorded_ticks() or guest.process.poll() is not None, "the race", PATIENCE_S)
        assert guest.process.poll() is None, guest.err
        photograph_windows((host, guest), hosting.env, folder / f"{label}.png")
        reports = {"host": host.finish(seconds=PATIENCE_S), "guest": guest.finish(seconds=PATIENCE_S)}
    for role, report in reports.items():
        facts = ", ".join(f"{key} {report[key]}" for key in ("ticks", "rollbacks", "desyncs", "frames_per_s", "route"))
        print(f"  the {role}: {facts}, {report['checksum']}", flush=True)
        assert report["ticks"] == TICKS and report["desyncs"] == 0 and report["frames_per_s"], report
    return {
        *(report["checksum"] for report in reports.values()),
        verified_checksum(joining, folder, host.replay),
        verified_checksum(hosting, folder, guest.replay),
    }


def trial(worlds, windows, linux, room, folder):
    for world in worlds:
        print(f"The {world}'s demo replay", flush=True)
        checksums = {verified_checksum(system, folder, ROOT / "replays" / DEMOS[world]) for system in (windows, linux)}
        assert len(checksums) == 1, checksums
        for hosting, joining in ((windows, linux), (linux, windows)):
            print(f"The {world}: {hosting.name} hosts, and {joining.name} joins", flush=True)
            checksums = race(world, hosting, joining, room, folder)
            assert len(checksums) == 1, checksums
    print("Windows under Wine and Linux agree")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "build" / "wine")
    parser.add_argument("--worlds", nargs="+", choices=DEMOS, default=list(DEMOS))
    parser.add_argument("--online", action="store_true")
    parser.add_argument("--run", nargs=argparse.REMAINDER, metavar="ARGUMENT")
    args = parser.parse_args()
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        parser.error(f"it needs {', '.join(missing)}")
    folder = args.folder.resolve()
    install_windows_python(folder / "python")
    # Wine's server makes its programs' sockets, so it must start inside the namespace too.
    with room_flags(args.online) as room, virtual_screen() as env, windows_system(folder, env) as windows:
        if args.run:
            return subprocess.run([*windows.python, *args.run], env=windows.env, timeout=4 * PATIENCE_S).returncode
        shutil.rmtree(folder / "trial", ignore_errors=True)
        (folder / "trial").mkdir()
        linux = System("Linux", (sys.executable,), env | {"MULTIVERSE_P2P_HOME": str(folder / "trial" / "home")})
        trial(args.worlds, windows, linux, room, folder / "trial")
    return 0


if __name__ == "__main__":
    sys.exit(main())
