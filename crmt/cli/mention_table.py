"""Mentions as a table for a person at a terminal."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TextIO

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from crmt.formats._io.standoff import flatten

# A document must not be able to move the cursor, recolour the screen or reverse a line.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WIDTH_OFF_SCREEN = 200


def print_tables(records: Iterable[Mapping[str, Any]], file: TextIO) -> None:
    """A table per JSON document. Mentions that have `candidates` get a paragraph each."""
    console = Console(file=file, width=None if file.isatty() else _WIDTH_OFF_SCREEN)
    for index, record in enumerate(records):
        count = len(record["mentions"])
        if index:
            console.line()
        summary = f"  {count or 'no'} mention{'' if count == 1 else 's'}"
        console.print(_plain(record["id"], "bold") + Text(summary, "not bold dim"))
        if count and "candidates" in record["mentions"][0]:
            for mention in record["mentions"]:
                console.print(*_explanation(mention))
        elif count:
            console.print(_table(record["mentions"]))
        for mention in record.get("blocked", ()):
            console.print(*_explanation(mention, "blocked"))


def print_groundings(records: Iterable[Mapping[str, Any]], file: TextIO) -> None:
    """One table, with a row for each candidate of each name."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in ("Name", "Set", "Concept", "Label", "Score"):
        table.add_column(heading, overflow="fold")
    for record in records:
        name = _plain(record["name"], "bold")
        if not record["candidates"]:
            table.add_row(name, "", "", _plain("no good candidate", "dim"))
        for rank, each in enumerate(record["candidates"]):
            ids = _plain(" ".join([each["concept"], *each.get("mapped", ())]), "cyan")
            cells = _plain(each["set"]), ids, _plain(each["label"]), f"{each['score']:.2f}"
            table.add_row("" if rank else name, *cells)
    Console(file=file, width=None if file.isatty() else _WIDTH_OFF_SCREEN).print(table)


def _table(mentions: Sequence[Mapping[str, Any]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in ("Offsets", "Text", "Set", "Concept", "Label"):
        table.add_column(heading, overflow="fold", no_wrap=heading == "Set")
    table.add_column("Score", justify="right", no_wrap=True)
    further = [key for key in ("negated", "mapped") if key in mentions[0]]
    for key in further:
        table.add_column(key.title(), overflow="fold")
    for mention in mentions:
        table.add_row(
            _plain(_offsets(mention), "dim"),
            _plain(mention["text"], "bold"),
            _plain(mention["set"]),
            _plain(mention["concept"], "cyan"),
            _plain(mention["label"]),
            f"{mention['score']:.2f}",
            *(_plain(_further(mention[key])) for key in further),
        )
    return table


def _further(value: bool | list[str]) -> str:
    return "negated" * value if isinstance(value, bool) else " ".join(value)


def _explanation(mention: Mapping[str, Any], fate: str = "chosen") -> Iterator[RenderableType]:
    place = _plain(f"  {_offsets(mention)} in {mention['set']}", "not bold dim")
    yield Padding(_plain(mention["text"], "bold") + place, (1, 0, 0, 0), expand=False)
    grid = Table.grid(padding=(0, 2))
    for candidate in mention["candidates"]:
        won = candidate["concept"] == mention["concept"]
        name = _plain(f"{candidate['concept']}  {candidate['label']}", "green" if won else "")
        grid.add_row(f"  {fate}" if won else "  rival", f"{candidate['score']:.2f}", name)
        for reason in candidate["reasons"]:
            grid.add_row("", "", _plain(f"- {reason}", "dim"))
    yield grid


def _offsets(mention: Mapping[str, Any]) -> str:
    return " ".join(f"{start}-{end}" for start, end in mention["spans"])


def _plain(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub("\ufffd", flatten(text)), style)
