"""The time from a pasted code to being in the room, behind two routers. Needs what netlab.py does.

    python tests/labs/paste_time.py --routers symmetric --joins 20

The guest has its world loaded, as it has in the menu, and then does all that the Join page does. The host is the real
game, with seats to spare so that no race begins.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from namespaces import Homes
from processes import Launch, wait_for

from lockstep.transport.codes import keys_of
from multiverse_p2p.matches.facts.report import MatchReport
from multiverse_p2p.matches.opening import open_match, warm_world
from multiverse_p2p.matches.setup.destination import read_destination
from multiverse_p2p.matches.setup.lobby import DEFAULT_PORT
from multiverse_p2p.matches.setup.plan import Plan

PATIENCE_S = 900


def guest(pasted, joins):
    world = warm_world("tour", "auto")
    times_s = []
    for _ in range(int(joins)):
        keys_of.cache_clear()
        began = time.perf_counter()
        plan = Plan("join", code=read_destination(pasted, DEFAULT_PORT).code, from_menu=True)
        with contextlib.closing(open_match(plan, MatchReport(), load=lambda *_: world)) as match:
            while not match.view.room:
                match.pump()
            times_s.append(time.perf_counter() - began)
        time.sleep(1)  # for its tunnel to close
    print(*(f"{seconds:.2f}" for seconds in times_s))
    print(
        f"median {statistics.median(times_s):.2f} s, worst {max(times_s):.2f} s, at a load of {os.getloadavg()[0]:.1f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--routers", choices=("home", "symmetric"), default="home")
    parser.add_argument("--ping", type=float, default=80)
    parser.add_argument("--loss", type=float, default=2)
    parser.add_argument("--joins", type=int, default=20)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        os.environ["MULTIVERSE_P2P_HOME"] = scratch
        homes = Homes(stack, [args.routers] * 2, [0, 1], args.ping / 2000, args.loss / 100)
        flags = ("--host", "--online", "--relay", homes.relay_url, "--headless", "--seats", 4)
        host = Launch(Path(scratch), "host", *flags, prefix=homes.prefix(0))
        stack.callback(host.kill)
        wait_for(lambda: "--join" in host.out or host.err, "the host, which may be compiling", PATIENCE_S)
        pasted = " ".join(host.join_flags())
        subprocess.run([*homes.prefix(1), sys.executable, __file__, "guest", pasted, str(args.joins)], check=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["guest"]:
        guest(*sys.argv[2:])
    else:
        main()
