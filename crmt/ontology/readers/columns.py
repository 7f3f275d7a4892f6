"""The tab-separated tables that databases publish: a header, and no quoting of their own."""

import csv
from collections.abc import Iterable, Iterator, Sequence

from crmt.errors import CrmtError

# Some of CTD's cells pass the default of 128 KiB.
csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))


def rows(lines: Iterable[str], name: str, needed: Sequence[str]) -> Iterator[dict[str, str]]:
    """Each row by its column names. The header is the first line that has all of `needed`."""
    numbered = enumerate(lines, start=1)
    for _, line in numbered:
        separator = "\t" if "\t" in line else ";" if ";" in line else ","
        header = [cell.strip('#" \r\n') for cell in line.split(separator)]
        if set(needed) <= set(header):
            break
    else:
        raise CrmtError(f"{name}: no header has the columns {', '.join(needed)}.")
    for number, line in numbered:
        if line.lstrip('"').startswith("#") or not line.strip(f"{separator} \r\n"):
            continue
        cells = _cells(line.rstrip("\r\n"), separator)
        row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
        if not all(row[column] for column in needed) or any(cells[len(header) :]):
            raise CrmtError(
                f"{name}, line {number}: it needs {' and '.join(needed)}, and at most "
                f"{len(header)} cells. The file may be cut short or changed; download it again."
            )
        yield row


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
