"""House rules: imports run one way, and only the edges touch sockets, clocks or the screen."""

import ast

from processes import ROOT

MAY_IMPORT = {
    "lockstep": set(),
    "world": {"lockstep"},
    "backends": {"world"},
    "reference": {"world"},
    "upsampler": {"backends", "world"},
    "importer": {"backends", "world", "lockstep"},
    "client": {"upsampler", "backends", "world", "lockstep"},
    "training": {"importer", "upsampler", "reference", "backends", "world"},
    "evaluation": {"upsampler", "reference", "backends", "world"},
}
ONLY_IN = {
    "zmq": "lockstep/transport.py",
    "pygame": "multiverse_p2p/client/screen/",
    "cuda": ("multiverse_p2p/backends/tensorrt_run.py", "multiverse_p2p/evaluation/gpu_checks.py"),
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


def package(parts):
    return parts[1] if parts[0] == "multiverse_p2p" else parts[0]


def test_imports_run_one_way():
    edges = {
        (package(source), package(target)) for source, target in imports() if source[0] != target[0] or len(source) > 2
    }
    assert ("client", "lockstep") in edges
    ours = {(a, b) for a, b in edges if a in MAY_IMPORT and b in {*MAY_IMPORT, "cli"} and a != b}
    assert {(a, b) for a, b in ours if b not in MAY_IMPORT[a]} == set()


def test_sockets_and_pygame_stay_at_the_edges():
    for name, place in ONLY_IN.items():
        assert {"/".join(source).startswith(place) for source, target in imports() if target[0] == name} == {True}


def test_the_session_has_no_clock_socket_or_thread():
    users = {
        source[1]
        for source, target in imports()
        if source[0] == "lockstep" and target[0] in ("time", "socket", "threading")
    }
    assert users == {"link.py", "transport.py"}
