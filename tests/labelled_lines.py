"""Scores `understand` on a file of labelled lines. As a program, it prints the figures, and each miss if asked."""

import argparse
import re
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from multiverse_p2p.language.tagger import Tagger
from multiverse_p2p.language.understanding import understand

NAMES = ("Ada", "Bo", "Cy", "Dee")
LABEL = re.compile(r"(\w+)([=<>])([\w.]+)(?:@([\w,]+))?(?:/(\d+))?")


class Result(NamedTuple):
    language: str
    line: str
    label: str
    changes: tuple
    right: bool
    cpu_s: float

    @property
    def wrongly_obeyed(self):
        """It changed something, and not just what was asked for."""
        return bool(self.changes) and not self.right


def fits(change, label):
    what, relation, to, who, seconds = LABEL.fullmatch(label).groups()
    who = tuple(map(int, who.split(","))) if who and who[0].isdigit() else who or "all"
    if (change.what, change.who, change.seconds) != (what, who, seconds and int(seconds)):
        return False
    to = {"yes": True, "no": False}.get(to, float(to) if to[0].isdigit() else to)
    return change.to == to if relation == "=" else change.to < to if relation == "<" else change.to > to


def results(path, tagger=None):
    understand("warm", tagger=tagger)
    language = "any"
    for row in path.read_text("utf-8").splitlines():
        if row.startswith("["):
            language = row.strip("[]")
        elif not row.startswith("#"):
            line, label = row.split("\t")
            labels = [] if label == "-" else label.split("; ")
            began = time.process_time()
            changes = understand(line, NAMES, 0, tagger=tagger)
            cpu_s = time.process_time() - began
            right = len(changes) == len(labels) and all(any(fits(one, part) for one in changes) for part in labels)
            yield Result(language, line, label, changes, right, cpu_s)


def shares_right(scored):
    by_language = defaultdict(list)
    for result in scored:
        by_language[result.language].append(result.right)
    return {language: sum(rights) / len(rights) for language, rights in by_language.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--model", type=Path, help="a folder that distil.py wrote; default: the shipped one")
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    for path in options.files:
        scored = list(results(path, options.model and Tagger(options.model)))
        print(
            f"{path.name}: {len(scored)} lines;", *(f"{key} {share:.1%}" for key, share in shares_right(scored).items())
        )
        slowest_ms = 1000 * max(one.cpu_s for one in scored)
        print(f"  {sum(one.wrongly_obeyed for one in scored)} wrongly obeyed; {slowest_ms:.1f} ms at most")
        for one in scored:
            if options.misses and not one.right:
                print(f"  {one.line}  [{one.label}]", *(tuple(vars(change).values()) for change in one.changes))
