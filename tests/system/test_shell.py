"""Printed words, read back by whichever shells this machine has."""

import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from multiverse_p2p.system.shell import leading_quoted, quoted

WORDS = [
    *("[::1]:27151", "fe80::1%eth0", "ABCDE@http://[2001:db8::1]:3340", "my world", "Ada's worlds", "Ada\u2019s"),
    *(r"C:\Users\Ada", "$HOME", "a,b", "=ls", "@all", "~", "*", "a;b", "(1)", "{a,b}", "#1", "wow!", "Süd", "1e3"),
]
SHELLS = {"bash": ["-c"], "zsh": ["-f", "-c"], "pwsh": ["-NoProfile", "-Command"]}


@pytest.mark.parametrize("shell", [shell for shell in SHELLS if shutil.which(shell) and shutil.which("printf")])
def test_a_shell_reads_each_word_back(shell, tmp_path, monkeypatch):
    (tmp_path / "1:27151").touch()  # which the first word matches, as a pattern
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", "win32" if shell == "pwsh" else "linux")
        line = " ".join(map(quoted, [*WORDS, r"O'Neil\$5"]))
    command = [shell, *SHELLS[shell], f"printf '%s\\n' {line}"]
    assert subprocess.check_output(command, cwd=tmp_path, encoding="utf-8").splitlines() == [*WORDS, r"O'Neil\$5"]


@given(st.text("a '\"$\\[", min_size=1, max_size=8), st.sampled_from(["linux", "win32"]))
def test_we_read_it_back_too(word, platform):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.platform", platform)
        written = quoted(word)
    assert (leading_quoted(f"{written} 'and' more") or written) == word
