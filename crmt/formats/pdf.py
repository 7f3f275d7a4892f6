"""The text layer of a PDF file, a section a page."""

import logging
import re
import statistics
import unicodedata
from collections.abc import Iterator

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.decoding import without_surrogates
from crmt.formats._io.limits import check_document_size
from crmt.formats._io.sections import join_sections
from crmt.formats._io.source import Source, UnknownFormatError

logger = logging.getLogger(__name__)

_LIGATURE = re.compile("[\ufb00-\ufb06]")
_BROKEN_WORD = re.compile(r"\b(\w+)[-\u2010\xad] *\n(\w+)")
_FULL_LINE = 0.7
"""The share of a page's usual line from which a line counts as wrapped."""


def read(source: Source) -> Iterator[Document]:
    pages = _pages(source)
    if not any(pages):
        raise UnknownFormatError(
            f"{source.name}: this PDF has no text layer, so it is probably a scan. "
            "Recognise its text first, with a program such as OCRmyPDF."
        )
    if blank := [str(number) for number, page in enumerate(pages, 1) if not page]:
        logger.warning("%s: pages without a text layer: %s.", source.name, ", ".join(blank))
    compounds = set(re.findall(r"\b(?=(\w+-\w+))", "\n".join(pages).lower()))
    parts = ((f"page {n}", _unwrapped(page, compounds)) for n, page in enumerate(pages, 1))
    yield join_sections(source.stem, parts)


def _pages(source: Source) -> list[str]:
    import pypdf  # slow to import

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports each fault that it mends
    pages, size = [], 0
    with source.seekable() as file:
        try:
            for page in pypdf.PdfReader(file).pages:
                pages.append(without_surrogates(page.extract_text()).replace("\0", "").strip())
                check_document_size(size := size + len(pages[-1]), source.name)
        except (pypdf.errors.FileNotDecryptedError, pypdf.errors.DependencyError) as error:
            raise UnknownFormatError(
                f"{source.name}: this PDF is encrypted. Save a copy without its protection."
            ) from error
        except CrmtError:
            raise
        except Exception as error:  # pypdf raises errors of any type on a damaged file
            raise source.damaged(error) from error
    return pages


def _unwrapped(page: str, compounds: set[str]) -> str:
    """A page with its wrapped lines joined. `compounds` are the words that keep their hyphen."""

    def mended(match: re.Match[str]) -> str:
        whole, compound = match[1] + match[2], f"{match[1]}-{match[2]}"
        is_one_word = whole.isalpha() and whole[1:].islower() and len(match[1]) > 1
        return whole if is_one_word and compound.lower() not in compounds else compound

    page = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), page)
    full = _FULL_LINE * statistics.median_high(map(len, page.split("\n")))
    lines = [line.strip() for line in _BROKEN_WORD.sub(mended, page).split("\n")]
    joined = (
        line + (" " if len(line) >= full or following[:1].islower() else "\n")
        for line, following in zip(lines, [*lines[1:], ""], strict=True)
        if line
    )
    return "".join(joined).strip()
