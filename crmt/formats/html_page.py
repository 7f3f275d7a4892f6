"""One HTML file that shows the documents and loads nothing else."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import TextIO

from crmt.document import Document
from crmt.formats.jsonl import to_json
from crmt.ids import BASES, OBO_IRI

_START = """
crmtViewer(
  document.querySelector("main"),
  Array.from(document.querySelectorAll(".crmt-data"), (data) => JSON.parse(data.textContent)),
);
"""
_HEAD = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Concept mentions</title>
<style>{style}</style>
</head>
<body class="crmt-page">
<h1>Concept mentions</h1>
<p>Found by crmt. Point at a mention for its concept and score, or to correct it.
A dotted line joins the parts of a discontinuous mention.</p>
<main><noscript>This page needs JavaScript to draw the documents.</noscript></main>
"""
_MARKUP_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&"}


def write(documents: Iterable[Document], file: TextIO, sets: Sequence[str]) -> None:
    style, script = _asset("viewer.css"), viewer_script() + _START
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    file.write(_HEAD.format(policy=policy, style=style))
    for document in documents:
        data = to_json(document.to_dict()).translate(_MARKUP_ESCAPES)
        file.write(f'<script type="application/json" class="crmt-data">{data}</script>\n')
    file.write(f"<script>{script}</script>\n</body>\n</html>\n")


def viewer_script() -> str:
    """The viewer's JavaScript, after the table of `crmt.ids` from which it makes its links."""
    bases = {name.lower(): base for name, base in BASES.items()}
    links = to_json({"obo": OBO_IRI, "bases": bases})
    scripts = _asset("corrections.js") + _asset("viewer.js")
    return f'"use strict";\nglobalThis.crmtLinks = {links};\n{scripts}'


def _asset(name: str) -> str:
    return (files("crmt.formats") / "assets" / name).read_text(encoding="utf-8")


def _digest(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
