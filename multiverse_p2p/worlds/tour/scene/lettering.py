"""Block capitals, five cells high, for the signs."""

from .kinds import Kind
from .mesh import Mesh

_READABLE_M = 130
_GLYPHS = {
    "2": "### ..# ### #.. ###",
    "8": "### #.# ### #.# ###",
    "A": "### #.# ### #.# #.#",
    "B": "##. #.# ##. #.# ##.",
    "C": "### #.. #.. #.. ###",
    "D": "##. #.# #.# #.# ##.",
    "E": "### #.. ##. #.. ###",
    "I": "# # # # #",
    "K": "#.# #.# ##. #.# #.#",
    "L": "#.. #.. #.. #.. ###",
    "M": "#...# ##.## #.#.# #...# #...#",
    "N": "#..# ##.# #.## #..# #..#",
    "O": "### #.# #.# #.# ###",
    "P": "### #.# ### #.. #..",
    "R": "### #.# ##. #.# #.#",
    "S": "### #.. ### ..# ###",
    "T": "### .#. .#. .#. .#.",
    "U": "#.# #.# #.# #.# ###",
    "V": "#.# #.# #.# #.# .#.",
}


def write(mesh: Mesh, face: int, word: str, us: tuple[int, int], vs: tuple[int, int]) -> None:
    """Fills that part of a face with the word, in upright strokes."""
    rows = [".".join(_GLYPHS[letter].split()[row] for letter in word) for row in reversed(range(5))]
    width = len(rows[0])
    for column in range(width):
        left, right = (us[0] + (us[1] - us[0]) * edge // width for edge in (column, column + 1))
        row = 0
        for stroke in "".join(line[column] for line in rows).split("."):
            if stroke:
                bottom, top = (vs[0] + (vs[1] - vs[0]) * edge // 5 for edge in (row, row + len(stroke)))
                mesh.paint(face, Kind.INK, (left, right), (bottom, top), reach_m=_READABLE_M)
            row += len(stroke) + 1
