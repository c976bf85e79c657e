"""Figures as plain tables."""

from typing import Any


def print_table(title: str, rows: dict[str, Any]) -> None:
    """A row's value is one figure, or a dict of figures under column names."""
    print(f"\n{title}")
    width = max(map(len, rows))
    first = next(iter(rows.values()))
    if isinstance(first, dict):
        print(" " * (width + 2) + "".join(f"{column:>14}" for column in first))
    for name, row in rows.items():
        values = row.values() if isinstance(row, dict) else [row]
        cells = (f"{value:>14.3f}" if isinstance(value, float) else f"{value!s:>14}" for value in values)
        print(f"  {name:{width}}" + "".join(cells), flush=True)
