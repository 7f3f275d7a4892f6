"""Stand-off files: BioNLP as the CRAFT shared task uses it, and brat."""

import colorsys
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from crmt.document import Document, Mention, Span
from crmt.errors import CrmtError
from crmt.formats._io.source import read_lines
from crmt.formats._io.standoff import LINE_BREAKS, flatten, stated_mention
from crmt.ids import iri_base

_SIGNATURE = "# Written by crmt, which replaces this file unless you remove this line."
_FRAGMENT = re.compile(f"[^{LINE_BREAKS}]+")
_OFFSETS = r"[0-9]{1,12} +[0-9]{1,12}"
_TEXT_BOUND = re.compile(
    rf"(T\S*)\s+([^\t]+?) +({_OFFSETS}(?: *; *{_OFFSETS})*) *;? *(?:\t(.*)|(?<= )(\D.*))?"
)
_NORMALISATION = re.compile(r"N\S*\s+\S+ +(?:Annotation:)?(T\S*) +(?:Referent:)?(\S+)(?:\t(.*))?")
_NOTE_WITH_ID = re.compile(r"#\S*\s+AnnotatorNotes +(T\S*)\t([A-Za-z]\w*:\S+)()")
_OTHER_ANNOTATION = re.compile(r"(?:[RENAM]\S*\t|[*#])")


def read_mentions(
    path: Path, text: str, set_name: str | None, encoding: str | None = None
) -> list[Mention]:
    """The text-bound annotations of a `.bionlp`, `.a1` or `.ann` file; see `stated_mention`.

    The concept is the annotation's brat normalisation, else an id that is its whole note,
    else its type. Relations, events and attributes are passed over. With no `set_name`,
    each mention has its type as its set.
    """
    annotations = []
    normalised: dict[str, list[tuple[str, str]]] = {}
    noted: dict[str, list[tuple[str, str]]] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        line = line.strip()
        if match := _TEXT_BOUND.fullmatch(line):
            annotations.append(match)
        elif match := _NORMALISATION.fullmatch(line) or _NOTE_WITH_ID.fullmatch(line):
            links = normalised if line.startswith("N") else noted
            links.setdefault(match[1], []).append((match[2], match[3] or ""))
        elif line and not _OTHER_ANNOTATION.match(line):
            raise CrmtError(
                f"{path}, line {number}: {line[:60]!r} is not a stand-off annotation. "
                "Write it as: T1, a tab, the concept, start and end, a tab, the text."
            )
    return [
        stated_mention(
            text,
            _spans(match[3]),
            match[4] or match[5] or "",
            set_name=match[2] if set_name is None else set_name,
            concept=concept,
            label=label,
        )
        for match in annotations
        for concept, label in normalised.get(match[1]) or noted.get(match[1]) or [(match[2], "")]
    ]


def bionlp_files(document: Document, name: str, sets: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The path and content of the document's file in each set's folder."""
    for set_name in dict.fromkeys([*sets, *(mention.set for mention in document.mentions)]):
        mentions = (mention for mention in document.mentions if mention.set == set_name)
        lines = (
            f"T{number}\t{_word(each.concept)} {_offsets(each.spans)}\t{flatten(each.text)}\n"
            for number, each in enumerate(mentions, 1)
        )
        yield f"{set_name}/{name}.bionlp", "".join(lines)


def brat_files(document: Document, name: str, sets: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The text and its annotations: the set is the type, and the concept a normalisation."""
    lines = []
    for number, mention in enumerate(document.mentions, 1):
        # brat wants the exact words on one line, so a mention is cut at tabs and line breaks.
        spans = [
            (start + piece.start(), start + piece.end())
            for start, end in mention.spans
            for piece in _FRAGMENT.finditer(document.text[start:end])
        ]
        quoted = " ".join(document.text[start:end] for start, end in spans)
        if spans:
            lines += [
                f"T{number}\t{_word(mention.set)} {_offsets(spans)}\t{quoted}\n",
                f"N{number}\tReference T{number} {brat_id(mention)}\t{flatten(mention.label)}\n",
            ]
    yield f"{name}.txt", document.text
    yield f"{name}.ann", "".join(lines)


def brat_id(mention: Mention) -> str:
    """The concept's id. brat needs a prefix, so an id without one gets its set's name."""
    has_prefix = ":" in mention.concept[1:-1]
    return _word(mention.concept if has_prefix else f"{mention.set}:{mention.concept}")


def brat_settings(sets: Iterable[str], prefixes: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The names and content of the files that tell brat the types, colours and vocabularies."""
    types = list(map(_word, sets))
    hues = (colorsys.hls_to_rgb(number / len(types), 0.8, 0.8) for number in range(len(types)))
    colours = (bytes(int(255 * share) for share in hue).hex() for hue in hues)
    bases = {name: f"{name}:" if name in ("http", "https") else iri_base(name) for name in prefixes}
    files = {
        "annotation.conf": [
            *("[entities]", *types, "[relations]"),
            "<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>",
            *("[events]", "[attributes]"),
        ],
        "visual.conf": ["[labels]", "[drawing]", *map("{}\tbgColor:#{}".format, types, colours)],
        "tools.conf": [
            *("[options]", "Sentences\tsplitter:newline", "[normalization]"),
            *(f"{name}\t<URL>:{base}, <URLBASE>:{base}%s" for name, base in bases.items()),
        ],
    }
    return ((name, "\n".join([_SIGNATURE, *lines, ""])) for name, lines in files.items())


def is_own_setting(path: Path) -> bool:
    """Whether a file is one of `brat_settings`, and its first line has not been removed."""
    return path.is_file() and path.read_bytes().startswith(_SIGNATURE.encode())


def _spans(offsets: str) -> list[Span]:
    numbers = [int(number) for number in re.findall("[0-9]+", offsets)]
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _offsets(spans: Iterable[Span]) -> str:
    return ";".join(f"{start} {end}" for start, end in spans)


def _word(name: str) -> str:
    return "_".join(name.split())
