"""PubMed's yearly baselines. A new one holds all of PubMed, and supersedes earlier years' files."""

import re
from collections.abc import Iterable

_FILE = re.compile(r"(?:^|/)(?:pubmed|medline)(?P<year>\d\d)n(?P<number>\d{4})\.[^/]+$", re.I)


def pubmed_names(locations: Iterable[str]) -> tuple[str, ...]:
    """The distinct base names of those that are PubMed's numbered files, and "" for any other."""
    names = (each.rpartition("/")[2] if _FILE.search(each) else "" for each in locations)
    return tuple(dict.fromkeys(names))


def superseded(locations: Iterable[str]) -> set[str]:
    """The files of years before the newest baseline.

    A baseline counts from its file 0001, so that a collection of update files alone loses nothing.
    """
    files = {each: match for each in locations if (match := _FILE.search(each))}
    newest = max((file["year"] for file in files.values() if file["number"] == "0001"), default="")
    return {each for each, file in files.items() if file["year"] < newest}
