"""Made-up sessions and shuffled maps of generated tracks: how many give the lap, a message, or another lap.

python tests/labs/track_imports.py 200
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from track_files import collection, gpx, miss, random_map, random_session

from multiverse_p2p import MultiverseError, load_track


def outcome(file, text, source):
    file.write_text(text)
    try:
        found = miss(load_track(file), source)
    except MultiverseError as error:
        return "a message", error
    return "the lap" if found.length < 0.02 and found.furthest_m < 12 else "another lap", found


def main(count):
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(count):
            source = load_track("random", seed=seed)
            rng = np.random.default_rng(seed)
            files = {"session.gpx": gpx(random_session(source, rng)), "map.json": collection(*random_map(source, rng))}
            for name, text in files.items():
                verdict, detail = outcome(Path(folder, name), text, source)
                counts[name, verdict] += 1
                if verdict != "the lap":
                    print(seed, name, verdict, detail)
    for (name, verdict), times in sorted(counts.items()):
        print(f"{name}: {verdict}, {times} times")


if __name__ == "__main__":
    main(int(sys.argv[1]))
