"""A document as plain HTML, for a notebook: no script, and no style beyond its own elements."""

import zlib
from html import escape
from itertools import pairwise

from crmt.document import Document, Mention

_MOST_CHARACTERS = 20_000
# The class keeps MathJax away from dollar signs.
_BLOCK = 'class="tex2jax_ignore mathjax_ignore" style="white-space: pre-wrap; line-height: 1.9"'
_MARK = "background: hsl({hue} 70% 55% / 0.3); color: inherit; border-radius: 3px"
_TAG = "font-size: 0.7em; font-weight: 600; opacity: 0.75; margin: 0 0.2em"


def to_html(document: Document) -> str:
    """The text with its mentions marked, each followed by its id. A long text is cut short."""
    text = document.text[:_MOST_CHARACTERS]
    mentions = [each for each in document.mentions if each.end <= len(text)]
    spans = [(start, end, each) for each in mentions for start, end in each.spans]
    parts = []
    for start, end in pairwise(sorted({0, len(text), *(at for s in spans for at in s[:2])})):
        words = escape(text[start:end])
        if own := [each for first, last, each in spans if first <= start < last]:
            style = _MARK.format(hue=zlib.crc32(own[-1].set.encode()) % 360)
            title = escape("\n".join(map(_describe, own)))
            words = f'<mark style="{style}" title="{title}">{words}</mark>'
        parts.append(words)
        parts += [f'<sup style="{_TAG}">{_tag(each)}</sup>' for each in own if each.end == end]
    if rest := len(document.text) - len(text):
        parts.append(f"<i> … and {rest:,} more characters</i>")
    return f"<div {_BLOCK}>{''.join(parts)}</div>"


def _tag(mention: Mention) -> str:
    return escape(f"not {mention.concept}" if mention.negated else mention.concept)


def _describe(mention: Mention) -> str:
    return f"{mention.label} ({mention.concept} in {mention.set}), score {mention.score:.2f}"
