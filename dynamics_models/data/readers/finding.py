"""Finding the column that a map's entry, or a signal's own name, means."""

import difflib
from collections.abc import Sequence
from pathlib import Path

from dynamics_models.data.readers.column_map import Entry
from dynamics_models.data.readers.table import Column, Table
from dynamics_models.errors import InputError

_ALIASES = {"time": ("t", "timestamp"), "ankle_torque": ("ankle_moment",), "motor_current": ("current",)}

Match = tuple[Table, Column]


def usual_names(signal: str) -> tuple[str, ...]:
    """The headings that mean a signal without a map, the surest first."""
    return signal, *_ALIASES.get(signal, ())


def usual_entry(tables: Sequence[Table], signal: str) -> Entry:
    """The entry for a signal that the map leaves out."""
    return Entry(next(((name,) for name in usual_names(signal) if _called(tables, name)), signal))


def is_from(table: Table, part: str) -> bool:
    """Whether `part` is in the name of the table's file or sheet."""
    return part.lower() in Path(table.source).name.lower()


def find(tables: Sequence[Table], entry: Entry, signal: str) -> tuple[Table, list[Column]] | None:
    """The columns that add up to a signal, which is one unless the entry has a `sum`. Raises if there is a choice."""
    tables = [table for table in tables if is_from(table, entry.file)]
    wanted = entry.sum or (entry.column,)
    matches = [_find_one(tables, each, signal) for each in wanted]
    if not (found := [match for match in matches if match]):
        return None
    if None in matches:
        raise not_found(tables, str(wanted[matches.index(None)]))
    table, columns = found[0][0], [column for _, column in found]
    if any(other is not table for other, _ in found) or len(set(columns)) < len(columns):
        raise InputError(f"{table.source}: the `sum` for {signal} must name different columns of one table")
    return table, columns


def not_found(tables: Sequence[Table], wanted: str) -> InputError:
    """An error that suggests the nearest headings."""
    titles = {column.title.lower(): column.title for table in tables for column in table.columns if column.title}
    nearest = [titles[key] for key in difflib.get_close_matches(wanted.lower(), list(titles), 8, 0.0)]
    sources = ", ".join(dict.fromkeys(table.source for table in tables)) or "the file"
    hints = [f"the nearest are {', '.join(nearest)}"] * bool(nearest) + [t.unread for t in tables if t.unread]
    return InputError("; ".join([f"{sources}: no column {wanted}", *hints]) + ". A map can name it")


def _called(tables: Sequence[Table], name: str) -> list[Match]:
    return [(table, column) for table in tables for column in table.columns if column.is_called(name)]


def _find_one(tables: Sequence[Table], wanted: int | str | tuple[str, ...], signal: str) -> Match | None:
    if isinstance(wanted, int):
        return (tables[0], tables[0].columns[wanted]) if tables and wanted < len(tables[0].columns) else None
    names = (wanted,) if isinstance(wanted, str) else wanted
    matches = list(dict.fromkeys(match for name in names for match in _called(tables, name)))
    if len(exact := [match for match in matches if wanted in (match[1].heading, match[1].title)]) == 1:
        return exact[0]
    if len(matches) < 2:
        return matches[0] if matches else None
    sources = list(dict.fromkeys(table.source for table, _ in matches))
    advice = "name one in a map, or give its index"
    if len(sources) > 1:
        advice = "give its sheet as `file` in a map"
    elif whole := matches[0][1].part_of:
        advice = f'for the whole plate\'s force, give "{whole}" with no sign'
    elif len(names) > 1:
        advice = "a list gives its name in each file, so name one, or add them up with `sum`"
    titles = ", ".join(repr(column.title) for _, column in matches[:4])
    raise InputError(f"{', '.join(sources)}: {signal} could be any of {titles}; {advice}")
