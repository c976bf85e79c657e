"""House rules: imports run one way, and only the edges touch sockets, clocks or the screen."""

import ast

from processes import ROOT

import lockstep

ONLY_IN = {
    "zmq": "lockstep/transport/",
    "pygame": "multiverse_p2p/ui/",
    "cuda": ("multiverse_p2p/backends/tensorrt_run.py", "multiverse_p2p/lab/checks/gpu.py"),
}


def imports():
    for path in [*ROOT.glob("lockstep/**/*.py"), *ROOT.glob("multiverse_p2p/**/*.py")]:
        parts = path.relative_to(ROOT).parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((parts, tuple(alias.name.split("."))) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = (*(parts[: -node.level] if node.level else ()), *filter(None, (node.module or "").split(".")))
                yield from ((parts, (*base, alias.name)) for alias in node.names)


def test_the_game_uses_only_what_lockstep_exports():
    used = {target[1:] for source, target in imports() if source[0] == "multiverse_p2p" and target[0] == "lockstep"}
    assert used and used <= {(name,) for name in lockstep.__all__}


def test_sockets_and_pygame_stay_at_the_edges():
    for name, place in ONLY_IN.items():
        assert {"/".join(source).startswith(place) for source, target in imports() if target[0] == name} == {True}


def test_the_session_has_no_clock_socket_or_thread():
    users = {
        source[1]
        for source, target in imports()
        if source[0] == "lockstep" and target[0] in ("time", "socket", "threading")
    }
    assert users == {"transport"}
