"""Words of the commands that we print for someone to paste."""

import re
import shlex
import sys

_PLAIN = re.compile(r"[\w./:][\w./:@%+=-]*")
_SINGLE_QUOTE = re.compile("['\u2018-\u201b]")  # PowerShell takes the curly ones for quotes too
_LIVE_IN_DOUBLE_QUOTES = re.compile('["\u201c-\u201e$`!\\\\]')


def quoted(word: object) -> str:
    """As bash, zsh and PowerShell all read it. For the few words that have no such spelling, as this system's does."""
    text = str(word)
    if _PLAIN.fullmatch(text):
        return text
    if not _SINGLE_QUOTE.search(text):
        return f"'{text}'"
    if not _LIVE_IN_DOUBLE_QUOTES.search(text):
        return f'"{text}"'
    if sys.platform == "win32":
        return "'" + _SINGLE_QUOTE.sub(r"\g<0>\g<0>", text) + "'"
    return shlex.quote(text)


def leading_quoted(text: str) -> str | None:
    """The word that a text begins with, if `quoted` put it in quotes, on whichever system."""
    if found := re.match(r"""(?:'[^']*'|"[^"]*")+""", text):
        pieces = re.findall(r"""'((?:[^']|'')*)'|"([^"]*)\"""", found[0])
        return "".join(single.replace("''", "'") + double for single, double in pieces)
    return None
