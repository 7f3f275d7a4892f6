"""The text of a Word document (.docx), a paragraph a line, with its tracked changes accepted."""

import re
from collections.abc import Iterator

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.archives import zip_members
from crmt.formats._io.markup import Element, local_name, records
from crmt.formats._io.sections import LOWER, RAISE, join_sections, without_citations
from crmt.formats._io.source import Source

_PARTS = {"document": "body", "footnotes": "footnotes", "endnotes": "endnotes"}
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "\u2011"}
# Deleted and moved text, properties, and the second copy of a text box for older programs.
_NOT_PROSE = frozenset({"del", "moveFrom", "pPr", "rPr", "Fallback"})
_SYMBOL_FONT = str.maketrans(
    "abgdezhqiklmnxoprstufcywGDQLXPSFYW\xa3\xb3\xb4", "αβγδεζηθικλμνξοπρστυφχψωΓΔΘΛΞΠΣΦΨΩ≤≥×"
)


def read(source: Source) -> Iterator[Document]:
    texts = {}
    for member in zip_members(source):
        part = member.file_name.removeprefix("word/").removesuffix(".xml").rstrip("0123456789")
        if member.file_name.startswith("word/") and part in _PARTS:
            member.encoding = "utf-8"  # as Word always saves it
            for root in records(member, ["{*}" + part]):
                lines = without_citations("".join(_pieces(root)).replace(LOWER + RAISE, ""))
                texts[part] = "\n".join(filter(None, map(str.strip, lines.split("\n"))))
    if "document" not in texts:
        raise CrmtError(f"{source.name}: this is no Word document. Save it again as .docx.")
    yield join_sections(source.stem, ((name, texts.get(part, "")) for part, name in _PARTS.items()))


def _pieces(element: Element) -> Iterator[str]:
    name = local_name(element)
    if name == "t":
        yield element.text or ""
    elif name == "sym" and _setting(element, ".", "font") == "Symbol":
        if code := re.search("[0-9A-Fa-f]{2}$", _setting(element, ".", "char")):
            yield _from_symbol_font(chr(int(code[0], 16)))
    elif name in _CHARACTERS:
        yield _CHARACTERS[name]
    elif name not in _NOT_PROSE:
        text = "".join(piece for child in element for piece in _pieces(child))
        if name == "r" and _setting(element, "{*}rPr/{*}rFonts", "ascii") == "Symbol":
            text = _from_symbol_font(text)
        if name == "r" and _setting(element, "{*}rPr/{*}vertAlign") == "superscript":
            text = RAISE + text + LOWER
        yield f"\n{text}\n" if name == "p" else text


def _setting(element: Element, path: str, name: str = "val") -> str:
    found = element.find(path)
    values = () if found is None else found.items()
    return next((value for key, value in values if key.rpartition("}")[2] == name), "")


def _from_symbol_font(text: str) -> str:
    """The Symbol font draws `a` as α. Word may store that as U+F061."""
    plain = (chr(ord(each) - 0xF000) if "\uf020" <= each <= "\uf0ff" else each for each in text)
    return "".join(plain).translate(_SYMBOL_FONT)
