"""The tab-separated tables that databases publish: a header, and no quoting of their own."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence

from crmt.errors import CrmtError

# Some of CTD's cells pass the default of 128 KiB.
csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))

_ID = re.compile(r"[\w:]+")
# How pandas saves a column of whole numbers that has gaps.
_WHOLE = re.compile(r"([0-9]+)\.0")


def has_columns(preview: str, needed: Sequence[str]) -> bool:
    """Whether a line is a header with these columns. One with `id` is a user's own table."""
    headers = (_header(line)[1] for line in preview.lower().splitlines() if needed[0] in line)
    return any(set(needed) <= set(header) and "id" not in header for header in headers)


def rows(lines: Iterable[str], name: str, needed: Sequence[str]) -> Iterator[dict[str, str]]:
    """Each row by its column names, in lower case. The first of `needed` holds the ids."""
    numbered = enumerate(lines, start=1)
    for _, line in numbered:
        separator, header = _header(line)
        if set(needed) <= set(header):
            break
    else:
        raise CrmtError(f"{name}: no header has the columns {', '.join(needed)}.")
    numeric = [column for column in header if column.endswith("id")]
    for number, line in numbered:
        if line.lstrip('"').startswith("#") or not line.strip(f"{separator} \r\n"):
            continue
        cells = _cells(line.rstrip("\r\n"), separator)
        row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
        if ".0" in line:
            row |= {each: whole[1] for each in numeric if (whole := _WHOLE.fullmatch(row[each]))}
        is_whole = all(row[column] for column in needed) and _ID.fullmatch(row[needed[0]])
        if not is_whole or any(cells[len(header) :]):
            raise CrmtError(
                f"{name}, line {number}: it needs {' and '.join(needed)}, and at most "
                f"{len(header)} cells. The file may be cut short or changed; download it again."
            )
        yield row


def _header(line: str) -> tuple[str, list[str]]:
    separator = "\t" if "\t" in line else ";" if ";" in line else ","
    return separator, [cell.strip('#" \r\n').lower() for cell in line.split(separator)]


def _cells(line: str, separator: str) -> list[str]:
    if separator != "\t":
        cells = next(csv.reader([line], delimiter=separator))
    elif '"' in line:
        cells = [_unquoted(cell) for cell in line.split("\t")]
    else:
        cells = line.split("\t")
    return [cell.strip() for cell in cells]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell[:1] == cell[-1:] == '"' else cell


def items(cell: str) -> list[str]:
    """The items between `|`. NCBI writes `-` for none."""
    return [item for item in cell.split("|") if item and item != "-"]
