"""The files that `ingest` is given, on a disk or in S3."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from crmt.bulk.files import source_order
from crmt.errors import CrmtError
from crmt.formats._io.source import split_name
from crmt.formats.detection import DOCUMENT_SUFFIXES
from crmt.formats.reading import list_files
from crmt.storage.folder import File, Folder, Location, is_remote, open_folder, split_location


@dataclass(frozen=True)
class Input:
    folder: Folder
    file: File
    in_folder: bool = False
    """Whether it was found in a folder, and not named."""

    @property
    def location(self) -> str:
        """Valid UTF-8, which a file's name need not be."""
        return self.folder.locate(self.file.name).encode(errors="backslashreplace").decode()


def list_inputs(paths: Iterable[Location], *, outside: Folder) -> list[Input]:
    """Each file once, oldest first. The output may lie in an input folder, and is left out."""
    found: dict[str, Input] = {}
    for path in paths:
        inputs = _remote_inputs(path) if is_remote(path) else _local_inputs(path)
        wanted = [each for each in inputs if not each.location.startswith(outside.locate(""))]
        if not wanted:
            raise CrmtError(f"{path}: it lies inside the output folder. Choose another -o.")
        found |= {each.location: each for each in wanted}
    return [found[location] for location in sorted(found, key=source_order)]


def _local_inputs(location: Location) -> Iterator[Input]:
    open_folder(location)  # refuses other kinds of URI
    for path in list_files(Path(location)):
        folder, name = split_location(path)
        if not (file := folder.find(name)):
            raise CrmtError(
                f"{path}: not a regular file, which `ingest` needs in order to resume. "
                "Save the data to a file first, or mend the link."
            )
        yield Input(folder, file, in_folder=path != Path(location))


def _remote_inputs(location: Location) -> list[Input]:
    parent, name = split_location(location)
    if name and (file := parent.find(name)):
        return [Input(parent, file)]
    folder = open_folder(location)
    inputs = [
        Input(folder, file, in_folder=True)
        for file in folder.files()
        if split_name(file.name)[1] in DOCUMENT_SUFFIXES and "/." not in f"/{file.name}"
    ]
    if not inputs:
        raise CrmtError(f"{location}: no documents there. Check the bucket and the path.")
    return inputs
