"""Undoing what typesetting did to words, character for character, so that offsets hold."""

import re

_SOFT_HYPHEN = "\u00ad"
# Phonetic letters that stand for Greek ones, and Cyrillic letters that look Latin or Greek.
_PHONETIC = str.maketrans("ɑꞵɣɛĸ", "αβγεκ")
_CYRILLIC = str.maketrans("АВЕКМНОРСТХаеорсухіјк", "ABEKMHOPCTXaeopcyxijκ")
_FAULT = re.compile(r"[ɑꞵɣɛĸΔ∆А-ј]")
_WORD = re.compile(r"\w+")
_LATIN, _HAS_CYRILLIC = re.compile(r"[A-Za-z0-9]"), re.compile(r"[А-ј]")
# "Rad51Δ" is a deletion of Rad51, but "ΔNp63" and "PKCδ" are names.
_DELETION = re.compile(r"(?<=[A-Za-z0-9])[Δ∆](?![\w])")
_SPLIT_WORD = re.compile(r"(?<=[A-Za-z][a-z])-\r?\n[ \t]*(?=([a-z]{2,}))")
# The hyphen of "insulin-dependent" stays, at a line's end too.
_COMPOUND_END = re.compile(r"[a-z]{4,}(?:ed|ing|ent|ive|ific)|like|free|rich|type|cells?")


def mend(text: str) -> str:
    has_split = "-\n" in text or "-\r\n" in text
    if not has_split and (text.isascii() or not _FAULT.search(text)):
        return text
    text = text.translate(_PHONETIC)
    if _HAS_CYRILLIC.search(text):
        text = _WORD.sub(_in_latin, text)
    return _SPLIT_WORD.sub(_joined, _DELETION.sub("†", text))


def _in_latin(word: re.Match[str]) -> str:
    """A word that is all in Cyrillic is left so."""
    return word[0].translate(_CYRILLIC) if _LATIN.search(word[0]) else word[0]


def _joined(hyphen: re.Match[str]) -> str:
    return hyphen[0] if _COMPOUND_END.fullmatch(hyphen[1]) else _SOFT_HYPHEN * len(hyphen[0])
