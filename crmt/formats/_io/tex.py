"""The text that a piece of TeX prints."""

import re

# Exports leave these bare, and TeX would take them for a comment, a table's cell or a space.
_BARE = re.compile(r"(?<!\\)[%&#]|(?<!\S)~")
_UPRIGHT_GREEK = re.compile(r"\\[Uu]p(?!arrow|downarrow|lus|silon\b)(?=[a-z]{2})")
_FORMULA = re.compile(r"(?<!\\)\$+([^$]*)\$+")


def tex_to_text(tex: str) -> str:
    """On one line. Indices join what they stand on, as in PubMed's XML: `Ca2+`."""
    if re.search(r"[\\{$]", tex):
        from pylatexenc.latex2text import LatexNodes2Text  # slow to import

        tex = _BARE.sub(
            lambda match: r"\textasciitilde{}" if match[0] == "~" else "\\" + match[0], tex
        )
        tex = _FORMULA.sub(_formula, _UPRIGHT_GREEK.sub(r"\\", tex))
        try:
            tex = LatexNodes2Text().latex_to_text(tex)
        except (RecursionError, IndexError, ValueError):  # it is broken, but its words are not
            tex = re.sub(r"\\[A-Za-z]*|[{}$]", "", tex)
    return " ".join(tex.split())


def _formula(match: re.Match[str]) -> str:
    return "$" + re.sub(r"(?<!\\)[_^]", "{}", match[1]) + "$"
