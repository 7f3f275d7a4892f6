"""Downloading the general corpora and the vocabularies, into `corpora/` and `vocabularies/`."""

import logging
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from importlib.resources import files
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import yaml

from crmt.corpora.description import GENERAL, read_description
from crmt.errors import CrmtError
from crmt.formats._io.archives import is_hidden, tar_members, zip_members
from crmt.formats._io.source import open_source
from crmt.formats.detection import container_format
from crmt.storage.download import NotFoundError, Progress, no_progress
from crmt.storage.sources import download_to_scratch, only_fetcher

logger = logging.getLogger(__name__)

_SOURCES = yaml.safe_load((files("crmt") / "data" / "downloads.yaml").read_bytes())
_SPECIES = re.compile(r"[A-Z][a-z]+(_[\w.-]+)+")


class Download(NamedTuple):
    folder: str
    urls: tuple[str, ...]
    """Of one file. The first that has it is used."""
    members: Sequence[str] = ()
    """What to take out of it, if it is an archive."""

    @property
    def name(self) -> str:
        return self.urls[0].rpartition("/")[2]

    def targets(self, root: Path) -> list[Path]:
        return [
            root / self.folder / PurePosixPath(each).name for each in self.members or [self.name]
        ]


def vocabulary_downloads(patterns: Iterable[str], species: Sequence[str] = ()) -> list[Download]:
    """The files whose paths match. `species` are those with genes beyond the default ones."""
    genes = _SOURCES["genes"]
    groups = {name: [group] for group, names in genes["groups"].items() for name in names}
    for typed in species:
        name = "_".join(typed.split())
        if not _SPECIES.fullmatch(name := name[:1].upper() + name[1:]):
            raise CrmtError(f"{typed!r} is not a species' Latin name, such as 'Sus scrofa'.")
        groups.setdefault(name, list(genes["groups"]))
    addresses: list[tuple[str, ...]] = [(url,) for url in _SOURCES["vocabularies"]]
    for name, own in groups.items():
        addresses.append(tuple(f"{genes['url']}/{group}/{name}.gene_info.gz" for group in own))
    every, patterns = [Download("vocabularies", urls) for urls in addresses], list(patterns)
    return [d for d in every if any(fnmatch(f"{d.folder}/{d.name}", each) for each in patterns)]


def fetch_general(
    folder: Path,
    *,
    base_url: str | None = None,
    refresh: bool = False,
    progress: Progress = no_progress,
) -> Path:
    """A folder with the corpora and vocabularies of the general sets."""
    corpora = [
        Download(f"corpora/{name}", (url,), members)
        for name, own in _SOURCES["corpora"].items()
        for url, members in own.items()
    ]
    patterns = [name for own in read_description(GENERAL).sets.values() for name in own.vocabulary]
    target = folder / "general"
    fetch_all(corpora + vocabulary_downloads(patterns), target, base_url, refresh, progress)
    return target


def fetch_all(
    downloads: Sequence[Download],
    root: Path,
    base_url: str | None,
    refresh: bool,
    progress: Progress,
) -> None:
    """Get what `root` lacks, or with `refresh` new vocabularies too. One failure stops no other."""
    due = [
        each._replace(urls=(f"{base_url.rstrip('/')}/{each.name}",)) if base_url else each
        for each in downloads
        if (refresh and each.folder == "vocabularies")
        or not all(path.exists() for path in each.targets(root))
    ]
    if due:
        logger.info("downloading into %s:%s", root, "".join(f"\n  {d.urls[0]}" for d in due))
    failures = []
    for each in due:
        try:
            _fetch(each, root, progress)
        except CrmtError as error:
            failures.append(f"\n  {error}")
    if failures:
        raise CrmtError(
            f"{root} is not complete. The same command gets only what is missing, and files that "
            f"you put there yourself are used.{''.join(failures)}"
        )


def _fetch(wanted: Download, root: Path, progress: Progress) -> None:
    with only_fetcher(final := root / wanted.folder / wanted.name) as scratch:
        path = scratch / wanted.name
        for url in wanted.urls[:-1]:
            with suppress(NotFoundError):
                download_to_scratch(url, path, final, progress)
                break
        else:
            download_to_scratch(url := wanted.urls[-1], path, final, progress)
        with open_source(path) as source:
            if source.preview.lstrip().lower().startswith(("<!doctype html", "<html")):
                raise CrmtError(f"{url}: the server sent a web page, not the file.")
        if wanted.members:
            _unpack(path, wanted.members, scratch := scratch / "members")
        found = {target: scratch / target.name for target in wanted.targets(root)}
        if missing := [target for target, new in found.items() if not new.exists()]:
            raise CrmtError(
                f"{url}: the archive has no {', '.join(each.name for each in missing)}. "
                f"Find a copy, and put it in {missing[0].parent}."
            )
        for target, new in found.items():
            if not target.is_dir():
                new.replace(target)


def _unpack(archive: Path, members: Sequence[str], folder: Path) -> None:
    """Members are found by the end of their paths, in any letter case."""
    with open_source(archive) as source:
        unpack = {"tar": tar_members, "zip": zip_members}.get(container_format(source) or "")
        for member in unpack(source) if unpack else ():
            path = PurePosixPath("/", member.file_name.replace("\\", "/"))
            for wanted in () if is_hidden(member.file_name) or path.name == ".." else members:
                target, end = folder / PurePosixPath(wanted).name, f"/{wanted.lower()}"
                if str(path.parent).lower().endswith(end):
                    target /= path.name
                elif not str(path).lower().endswith(end):
                    continue
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    file.writelines(member.chunks())
