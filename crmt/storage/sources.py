"""What `crmt fetch` can get: CRAFT, PubMed and OBO Foundry ontologies."""

import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from crmt.errors import CrmtError
from crmt.storage.atomic import atomic_folder
from crmt.storage.download import (
    NotFoundError,
    Progress,
    download,
    download_text,
    file_md5,
    no_progress,
    unpack_release,
)

logger = logging.getLogger(__name__)

CRAFT_URL = "https://github.com/UCDenver-ccp/CRAFT/archive/refs/tags"
CRAFT_VERSION = "4.0.1"
PUBMED_URL = "https://ftp.ncbi.nlm.nih.gov/pubmed"
OBO_URL = "https://purl.obolibrary.org/obo"
MAX_FAILURES_IN_A_ROW = 3

_PUBMED_FILE = re.compile(r"pubmed\d\dn(\d{4,6})\.xml\.gz")
_ONTOLOGY_NAME = re.compile(r"[a-z][a-z0-9_-]*(/[a-z0-9_-]+)*")
_ONTOLOGY_START = re.compile(
    rb'^(format-version:|\[Term\])|"graphs"|<(\w+:)?RDF\s|\A\x1f\x8b', re.MULTILINE
)


def fetch_craft(
    folder: Path, *, base_url: str | None = None, progress: Progress = no_progress
) -> Path:
    """The unpacked CRAFT release under `folder`, downloaded unless it is there."""
    target = folder / f"craft-{CRAFT_VERSION}"
    if _holds_craft(target):
        return target
    url = _join(base_url or CRAFT_URL, f"v{CRAFT_VERSION}.tar.gz")
    with only_fetcher(target) as scratch:
        if _holds_craft(target):
            return target
        if target.exists() and any(target.iterdir()):
            raise CrmtError(f"{target}: this is not a whole CRAFT folder. Move it away first.")
        download_to_scratch(url, scratch / "archive", target, progress)
        with atomic_folder(scratch / "new") as new:
            unpack_release(scratch / "archive", new, source=url, progress=progress)
        if not _holds_craft(scratch / "new"):
            raise CrmtError(f"{url}: this archive is not CRAFT. Check the address.")
        (scratch / "new").replace(target)
    return target


def fetch_ontology(
    name: str,
    folder: Path,
    *,
    base_url: str | None = None,
    refresh: bool = False,
    progress: Progress = no_progress,
) -> Path:
    """An OBO Foundry ontology's file under `folder`: the first of OBO, JSON and OWL."""
    name = name.lower().removesuffix(".obo").removesuffix(".owl")
    choices = "Say craft, general, pubmed or an ontology's id on obofoundry.org, such as doid."
    if not _ONTOLOGY_NAME.fullmatch(name):
        raise CrmtError(f"{name!r} is nothing that can be fetched. {choices}")
    stem = folder / name.replace("/", "-")
    targets = [stem.with_suffix(suffix) for suffix in (".obo", ".json", ".owl")]
    cached = [target for target in targets if target.is_file()]
    if cached and not refresh:
        return max(cached, key=lambda path: path.stat().st_mtime)
    with only_fetcher(stem) as scratch:
        for target in targets:
            url, path = _join(base_url or OBO_URL, name + target.suffix), scratch / target.name
            with suppress(NotFoundError):
                download_to_scratch(url, path, target, progress)
                with path.open("rb") as file:
                    # Where a project has no such file, some servers answer with a web page.
                    if _ONTOLOGY_START.search(file.read(1 << 16)):
                        return path.replace(target)
    raise CrmtError(f"{base_url or OBO_URL} has no {name}.obo, .json or .owl. {choices}")


def fetch_pubmed(
    folder: Path, *, base_url: str | None = None, progress: Progress = no_progress
) -> Path:
    """A folder with the current baseline and its updates. Only what it lacks is downloaded.

    Each year's baseline starts afresh, so it gets a folder of its own, such as `pubmed26`.
    """
    urls = _pubmed_urls(base_url or PUBMED_URL)
    release = min(urls).partition("n")[0]
    target = folder / release
    with only_fetcher(target):
        target.mkdir(exist_ok=True)
        failures, in_a_row, new = [], 0, 0
        for number, (name, url) in enumerate(urls.items(), start=1):
            try:
                new += _mirror(url, target / name, _counting(progress, number, len(urls)))
                in_a_row = 0
            except CrmtError as error:
                failures.append(error)
                if (in_a_row := in_a_row + 1) == MAX_FAILURES_IN_A_ROW:
                    break
    if failures:
        raise CrmtError(
            f"{target} is not complete: {len(failures)} of its files failed. Running the same "
            f"command again gets only what is missing. The first failure: {failures[0]}"
        )
    held = (_PUBMED_FILE.fullmatch(path.name) for path in target.iterdir())
    numbers = {int(match[1]) for match in held if match}
    if gaps := sorted(set(range(1, max(numbers))) - numbers):
        raise CrmtError(
            f"{target} is not complete: the server does not list {len(gaps)} of the files, from "
            f"{release}n{gaps[0]:04}.xml.gz on. Run the same command again later."
        )
    logger.info("%d PubMed files, of which %d are new", len(urls), new)
    return target


def _pubmed_urls(base_url: str) -> dict[str, str]:
    listings = {}
    for part in ("baseline", "updatefiles"):
        url = _join(base_url, part) + "/"
        names = (match[0] for match in _PUBMED_FILE.finditer(download_text(url)))
        listings[part] = {name: url + name for name in names}
    if not listings["baseline"]:
        raise CrmtError(f"{_join(base_url, 'baseline')}/ lists no PubMed files. Check the address.")
    # At the turn of the year, last year's updates stay listed beside the new baseline.
    release = max(listings["baseline"]).partition("n")[0]
    urls = listings["baseline"] | listings["updatefiles"]
    return {name: urls[name] for name in sorted(urls) if name.startswith(release)}


def _mirror(url: str, path: Path, progress: Progress) -> bool:
    """Make `path` a checked copy of `url`, and say whether that took a download."""
    # The stamp spares hashing tens of gigabytes on each run.
    stamp = path.with_name(f".{path.name}.checked")
    if path.is_file() and stamp.is_file() and stamp.read_bytes() == _file_state(path):
        return False
    checksum = re.search(r"\b[0-9a-f]{32}\b", download_text(f"{url}.md5").lower())
    if not checksum:
        raise CrmtError(f"{url}.md5: there is no checksum in it. Try again later.")
    missing = not (path.is_file() and file_md5(path) == checksum[0])
    if missing:
        download(url, path, md5=checksum[0], progress=progress)
    stamp.write_bytes(_file_state(path))
    return missing


def _file_state(path: Path) -> bytes:
    return f"{path.stat().st_size} {path.stat().st_mtime_ns}".encode()


def _counting(progress: Progress, number: int, count: int) -> Progress:
    return lambda task, done, total: progress(f"{task} ({number} of {count})", done, total)


def _holds_craft(folder: Path) -> bool:
    return (folder / "articles").is_dir() and (folder / "concept-annotation").is_dir()


def _join(base_url: str, name: str) -> str:
    return f"{base_url.rstrip('/')}/{name}"


def download_to_scratch(url: str, path: Path, beside: Path, progress: Progress) -> None:
    """Download to a scratch `path`. An unfinished download waits `beside` the final result."""
    download(url, waiting := beside.with_name(f".{beside.name}.download"), progress=progress)
    waiting.replace(path)


@contextmanager
def only_fetcher(target: Path) -> Iterator[Path]:
    """Wait for other processes that fetch `target`, and yield a scratch folder."""
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        logger.info("waiting for another process that is fetching %s", target)
        lock.acquire()
    scratch = target.with_name(f".{target.name}.partial")
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()
