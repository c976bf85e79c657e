"""Whatever state the cache folder is in, the game runs, and computes the same."""

import errno
import importlib
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from processes import ROOT

from multiverse_p2p.system import cache, jit, sources
from multiverse_p2p.system.cache import cache_path, keep, recall
from multiverse_p2p.system.compiling import watching_compiler
from multiverse_p2p.worlds.circuit import compiled

DAY_S = 24 * 3600
KERNEL = """
from multiverse_p2p.system.jit import kernel
from .numbers import OFFSET

@kernel
def shifted(x):
    return x + OFFSET
"""


def write(path, text="", age_s=60):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (cache.STARTED - age_s,) * 2)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MULTIVERSE_P2P_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def launch_toy(tmp_path, folder, monkeypatch):
    """Imports a package with one kernel afresh, and gives the kernel's answer and whether it was compiled."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def launch(checkout="checkout", offset=1, age_s=60):
        package = tmp_path / checkout / "toy_kernels"
        write(package / "__init__.py")
        write(package / "numbers.py", f"OFFSET = {offset}", age_s)
        write(package / "shift.py", KERNEL)
        for remembered in (sources._source, sources._imports, sources.source_digest):
            remembered.cache_clear()
        begun = []
        with monkeypatch.context() as patch, watching_compiler(begun.append):
            patch.syspath_prepend(package.parent)
            answer = importlib.import_module("toy_kernels.shift").shifted(10)
        for name in [name for name in sys.modules if name.startswith("toy_kernels")]:
            del sys.modules[name]
        assert len(list(package.rglob("*"))) == 3, "something was written beside the source"
        return answer, "compiled" if begun else "kept"

    return launch


def test_the_circuit_loads_with_4_kb_of_a_kernel_zeroed(world, tmp_path):
    assert world.compiled
    shutil.copytree(Path(os.environ["MULTIVERSE_P2P_CACHE"], "kernels"), tmp_path / "cache" / "kernels")
    kernels = [path for path in tmp_path.rglob("*_noise-*") if path.stat().st_size > 8192]
    for path in kernels:
        with path.open("r+b") as file:
            file.seek(512)
            file.write(bytes(4096))
    code = "from multiverse_p2p import load_world; print(load_world('circuit', 'cpu').compiled)"
    env = os.environ | {"MULTIVERSE_P2P_CACHE": str(tmp_path / "cache")}
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, env=env, capture_output=True, text=True)
    assert kernels and (done.returncode, done.stdout, done.stderr) == (0, "True\n", "")


@pytest.mark.parametrize("kept_bytes", [0, 600])
def test_a_kernel_that_was_cut_short_is_compiled_once_more(launch_toy, folder, kept_bytes):
    assert launch_toy() == (11, "compiled")
    (path,) = folder.glob("kernels/*")
    os.truncate(path, kept_bytes)
    assert [launch_toy(), launch_toy()] == [(11, "compiled"), (11, "kept")]


def test_checkouts_share_a_kernel_unless_a_file_that_it_imports_differs(launch_toy):
    assert launch_toy("first") == (11, "compiled")
    assert launch_toy("second") == (11, "kept")
    assert launch_toy("third", offset=2) == (12, "compiled")
    assert launch_toy("first") == (11, "kept")


def test_nothing_is_kept_of_a_source_that_changed_while_the_program_ran(launch_toy, folder):
    assert launch_toy(age_s=-0.01) == (11, "compiled")
    assert not folder.exists()


def test_a_kernel_runs_where_the_folder_cannot_be_made(launch_toy, folder):
    write(folder, "a file in its place")
    assert launch_toy() == (11, "compiled")


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
def test_a_kernel_runs_on_a_full_or_read_only_disk_and_leaves_no_scraps(launch_toy, folder, monkeypatch, number):
    def refuse(*_, **__):
        raise OSError(number, os.strerror(number))

    assert launch_toy() == (11, "compiled")
    monkeypatch.setattr(os, "replace", refuse)
    monkeypatch.setattr(cache, "os", type("ReadOnly", (), {"utime": refuse}))
    assert launch_toy() == (11, "kept")
    assert launch_toy(offset=2) == (12, "compiled")
    assert len(list(folder.glob("kernels/*"))) == 1


@pytest.mark.parametrize("private", ["_reduce", "_rebuild"])
def test_a_numba_whose_private_api_has_changed_costs_time_and_says_so_once(launch_toy, monkeypatch, caplog, private):
    jit._warn_once.cache_clear()
    monkeypatch.delattr(jit.compiler.CompileResult, private)
    assert [launch_toy(), launch_toy()] == [(11, "compiled")] * 2
    assert caplog.text.count(f"cannot be kept with numba {jit.numba.__version__}") == 1


def test_no_compiler_is_started_in_the_background_for_work_that_cannot_be_kept(folder, monkeypatch):
    started = []
    monkeypatch.setattr(compiled, "is_ready", lambda module: False)
    monkeypatch.setattr(compiled.psutil, "Popen", lambda *command, **_: started.append(command))
    write(folder)
    compiled.compile_in_background(compiled.STEP)
    assert started == []


def test_every_flipped_bit_and_a_file_under_anothers_name_are_noticed(folder):
    path = cache_path("engines", "world", b"one", "engine")
    assert keep(path, b"content") and recall(path) == b"content"
    whole = path.read_bytes()
    assert recall(Path(shutil.copy(path, cache_path("engines", "world", b"two", "engine")))) is None
    for bit in range(8 * len(whole)):
        path.write_bytes((int.from_bytes(whole) ^ 1 << bit).to_bytes(len(whole)))
        assert recall(path) is None


def test_writers_at_once_leave_one_whole_file(folder):
    path = cache_path("engines", "world", b"", "engine")
    contents = [bytes([number]) * 100_000 * (number + 1) for number in range(8)]
    with ThreadPoolExecutor(len(contents)) as pool:
        assert any(list(pool.map(lambda content: keep(path, content), contents * 4)))
    assert bytes(recall(path)) in contents
    assert list(path.parent.iterdir()) == [path]


def test_a_launch_removes_only_our_files_that_no_version_has_used_for_a_month(folder):
    """Even a launch that has nothing to write, as most have."""
    used = cache_path("kernels", "used", b"", "code")
    assert keep(used, b"code")
    ages_days = {
        used: 90,
        folder / "kernels/other-0123456789abcdef.code": 20,
        folder / "kernels/0000000000000001/worlds.circuit.kernels": 1,  # the first release's, in use
        folder / "kernels/0000000000000001/kernels_abc/guide.nbc": 90,
        folder / "kernels/notes.txt": 90,
    }
    unused = ["kernels/0000000000000002/kernels_abc/guide.nbc", "engines/a-0123456789abcdef.engine.1f.partial"]
    for path in [*ages_days, *(folder / name for name in unused)]:
        if path != used:
            write(path)
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - ages_days.get(path, 90) * DAY_S,) * 2)
    code = "import sys; from multiverse_p2p.system.cache import Path, recall; assert recall(Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", code, used], cwd=ROOT, check=True)
    assert {path for path in folder.rglob("*") if path.is_file()} == set(ages_days)
    assert not (folder / "kernels/0000000000000002").exists()


def test_no_kernel_uses_numbas_own_cache_or_moves_its_folder():
    """It writes beside the source, and its folder is one setting for every thread and for the user's own kernels."""
    uses = re.compile(r"[(,] *cache=True|CACHE_DIR")
    paths = list((ROOT / "multiverse_p2p").rglob("*.py"))
    assert paths and [path.name for path in paths if uses.search(path.read_text("utf-8"))] == []
