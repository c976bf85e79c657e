"""House rules: imports run one way, and only the edges touch sockets, clocks, the screen or the terminal."""

import ast
import re
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from typing import NamedTuple

import pytest
from processes import ROOT

import lockstep
from multiverse_p2p.worlds.registry import REGISTRY

GAME = "multiverse_p2p"
# Each folder may import those before it.
ORDER = {
    "lockstep": ["core", "protocol", "transport"],
    GAME: ["system", "backends", "tracks", "worlds", "language", "drivers", "matches", "ui", "lab", "cli"],
}
MATCHES = ["facts", "saved", "setup", "loops", "opening"]
ONLY_FOR_ITS_TYPE = (GAME, "worlds", "registry"), (GAME, "worlds", "world")
# The public faces, which only pass names on.
FACES = {("lockstep", "__init__"), (GAME, "__init__"), (GAME, "agents")}
WORLDS = {code.split(".")[2] for code in REGISTRY.values()} | {"tour"}
BUILT_ON = {"footage": {"circuit"}, "imported": {"circuit", "footage"}}  # all frozen together, as step version 1


class Import(NamedTuple):
    source: tuple[str, ...]
    target: tuple[str, ...]  # ends in the name that is imported

    def __repr__(self):
        return f"{'.'.join(self.source)} imports {'.'.join(self.target)}"


@cache
def modules():
    paths = [path for package in ORDER for path in (ROOT / package).rglob("*.py")]
    return {path.relative_to(ROOT).with_suffix("").parts: ast.parse(path.read_text("utf-8")) for path in paths}


@cache
def imports():
    """All of them: those inside functions, and those for type checking, too."""
    found = []
    for source, tree in modules().items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                found += [Import(source, tuple(alias.name.split("."))) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                parent = source[: -node.level] if node.level else ()
                module = node.module.split(".") if node.module else ()
                found += [Import(source, (*parent, *module, alias.name)) for alias in node.names]
    return found


def test_every_module_is_in_a_known_folder_and_the_faces_define_nothing():
    assert [name for name in modules() if name not in FACES and (len(name) < 3 or name[1] not in ORDER[name[0]])] == []
    for face in FACES:
        assert not any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in ast.walk(modules()[face]))


@pytest.mark.parametrize("package", ORDER)
def test_imports_point_up_the_list(package):
    order = ORDER[package]
    inner = [one for one in imports() if one.source[0] == one.target[0] == package and one.source not in FACES]
    assert inner and [one for one in inner if one.target[1] not in order[: order.index(one.source[1]) + 1]] == []


def test_the_folders_of_matches_import_one_way():
    inner = [one for one in imports() if one.source[:2] == one.target[:2] == (GAME, "matches")]
    assert inner and [one for one in inner if MATCHES.index(one.target[2]) > MATCHES.index(one.source[2])] == []


def test_no_modules_of_the_game_import_each_other_in_a_ring():
    graph = defaultdict(set)
    for one in imports():
        targets = [(*one.target, "__init__"), one.target, one.target[:-1], (*one.target[:-1], "__init__")]
        target = next((name for name in targets if name in modules()), None)
        if one.source[0] == GAME and target and (one.source, target) != ONLY_FOR_ITS_TYPE:
            graph[one.source].add(target)
    assert (GAME, "worlds", "imported", "networks", "__init__") in graph[GAME, "worlds", "imported", "world"]
    TopologicalSorter(graph).prepare()  # its CycleError names the ring


def test_lockstep_knows_no_game_and_the_game_uses_only_its_exports():
    assert [one for one in imports() if one.source[0] == "lockstep" and one.target[0] == GAME] == []
    uses = [one for one in imports() if one.source[0] == GAME and one.target[0] == "lockstep"]
    exports = {("lockstep", name) for name in lockstep.__all__}
    assert uses and [one for one in uses if one.target not in exports] == []


def test_only_a_worlds_own_bots_and_the_lab_reach_into_its_folder():
    strays = []
    for one in imports():
        if one.target[:2] != (GAME, "worlds") or one.target[2] not in WORLDS or one.source[:2] == (GAME, "lab"):
            continue
        owner = one.source[2] if one.source[1] in ("worlds", "drivers") and one.source not in FACES else None
        if one.target[2] != owner and one.target[2] not in BUILT_ON.get(owner, ()):
            strays.append(one)
    assert strays == []


@pytest.mark.parametrize(
    ("library", "place"),
    [
        *((name, ("lockstep", "transport")) for name in ("zmq", "iroh", "zeroconf")),
        ("pygame", (GAME, "ui")),
    ],
)
def test_a_library_stays_in_its_folder(library, place):
    assert {one.source[:2] for one in imports() if one.target[0] == library} == {place}


def test_videos_are_written_by_the_ui_and_read_by_the_learner():
    users = {one.source for one in imports() if one.target[0] == "av"}
    assert {source[:2] for source in users if source[:4] != (GAME, "lab", "learn", "footage")} == {(GAME, "ui")}


def test_only_locksteps_transport_has_a_clock_socket_or_thread():
    outside = ("time", "socket", "select", "threading", "asyncio")
    users = {one.source[1] for one in imports() if one.source[0] == "lockstep" and one.target[0] in outside}
    assert users == {"transport"}


def test_matches_print_nothing():
    trees = [tree for name, tree in modules().items() if name[:2] == (GAME, "matches")]
    assert trees and not any(getattr(node, "id", "") == "print" for tree in trees for node in ast.walk(tree))


def test_the_tests_mirror_the_folders_and_the_map_names_them_all():
    folders = {path.parent.relative_to(ROOT / "tests").parts[:1] for path in ROOT.glob("tests/*/**/*.py")}
    assert {name for (name,) in folders} <= {*ORDER[GAME], "lockstep", "labs"}
    mapped = re.findall(r"^\| `(\w+)/(\w+)/`", (ROOT / "docs" / "development.md").read_text("utf-8"), re.M)
    assert mapped == [(package, folder) for package, order in ORDER.items() for folder in order]
