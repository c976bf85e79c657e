"""`understand`, and the model behind it, which is loaded when it is first needed."""

from collections.abc import Collection, Sequence
from functools import cache
from zipfile import BadZipFile

from ..system.errors import MultiverseError
from ..worlds.bundle import words_folder
from ..worlds.changes import MOST_AT_ONCE, Change
from .clauses import Clause, Company, UnsureError, changes_of, joined, spans
from .reading import NAME, Token, read
from .tagger import MODEL_FILE, Tagger

LONGEST_LINE = 120  # letters
_DEFAULT_SEATS = 4
_LIKELY = 0.5
_SURE = 0.9  # an order that is likely, and no more, leaves the whole line unobeyed


@cache
def shipped_tagger() -> Tagger:
    folder = words_folder()
    try:
        return Tagger(folder)
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise MultiverseError(f"{folder / MODEL_FILE} is missing or damaged; install the program again") from error


def _changes(tagger: Tagger, tokens: list[Token], company: Company) -> tuple[Change, ...]:
    if not tokens:
        return ()
    scores = tagger([token.word for token in tokens])
    parts = []
    for span in spans(tokens):
        best = zip(tagger.tags, scores[span].max(0).tolist(), strict=True)
        parts.append(Clause(tokens[span], {tag: score for tag, score in best if score > _LIKELY}))
    clauses = joined(parts)
    if any(max(map(clause.tags.__getitem__, clause.orders), default=1) < _SURE for clause in clauses):
        return ()
    try:
        changes = tuple(dict.fromkeys(changes_of(clauses, company)))
    except UnsureError:
        return ()
    return changes if len(changes) <= MOST_AT_ONCE else ()


def understand(
    line: str,
    names: Sequence[str] = (),
    speaker: int | None = 0,
    *,
    bots: Collection[int] = (),
    tagger: Tagger | None = None,
) -> tuple[Change, ...]:
    """The changes that a line asks for. There are none if it asks for none, is unclear, or is over 120 letters long.

    `names` are the seats', and `speaker` is the seat that "me" means, or None for someone who has none.
    """
    if not isinstance(line, str) or isinstance(names, str):
        raise ValueError(f"understand takes a line of text and a sequence of names, not {line!r} and {names!r}")
    company = Company(len(names) or _DEFAULT_SEATS, speaker, bots)
    if speaker is not None and speaker not in range(company.seats):
        raise ValueError(f"the speaker must be a seat from 0 to {company.seats - 1}, or None, not {speaker!r}")
    if len(line.strip()) > LONGEST_LINE:
        return ()
    tagger = tagger or shipped_tagger()
    tokens = read(line, names, tagger.speller)
    changes = _changes(tagger, tokens, company)
    if changes or not any(token.word == NAME for token in tokens):
        return changes
    # Someone may be called Rain, or Max.
    return _changes(
        tagger,
        read(line, [name * (name.casefold() not in tagger.speller.taught) for name in names], tagger.speller),
        company,
    )
