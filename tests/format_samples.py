"""Small invented inputs for the readers, and annotated documents for the writers."""

import io
import tarfile
import zipfile

from hypothesis import strategies as st

from crmt import Document, Mention
from crmt.document import covered_text
from crmt.formats.reading import read_documents

SETS = ("CL", "PR", "SO")


def save(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def texts(path, **options):
    return [(document.id, document.text) for document in read_documents(path, **options)]


def citation(pmid, title, abstract="", version=1, date="<Year>2020</Year>"):
    return (
        f'<PubmedArticle><MedlineCitation><PMID Version="{version}">{pmid}</PMID><Article>'
        f"<Journal><JournalIssue><PubDate>{date}</PubDate></JournalIssue><Title>Eye</Title></Journal>"
        f"<ArticleTitle>{title}</ArticleTitle><Abstract>{abstract}</Abstract></Article>"
        "<CommentsCorrectionsList><CommentsCorrections><PMID>999</PMID></CommentsCorrections>"
        "</CommentsCorrectionsList></MedlineCitation></PubmedArticle>\n"
    )


def pubmed_xml(*records, doctype=""):
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n{doctype}\n'
        f"<PubmedArticleSet>\n{''.join(records)}</PubmedArticleSet>\n"
    )


def tar_of(members, mode="w"):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=mode) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def zip_of(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def mention(text, set_name, concept, *words, score=0.9):
    spans = tuple((text.index(word), text.index(word) + len(word)) for word in words)
    return Mention(
        set_name, concept, f"label of {concept}", spans, covered_text(text, spans), score
    )


def annotated_document():
    """Characters of several widths, a nested mention and a discontinuous one."""
    text = "😀 TNF-α in the eye.\nBoth rod and cone cells die."
    mentions = (
        mention(text, "PR", "PR:000000134", "TNF-α", score=0.5),
        mention(text, "CL", "CL:0000604", "rod", "cells"),
        mention(text, "CL", "CL:0000573", "cone cells"),
    )
    sections = [
        {"name": "title", "start": 0, "end": 19},
        {"name": "abstract", "start": 20, "end": len(text)},
    ]
    return Document("123", text, mentions, {"journal": "Eye", "year": 2020, "sections": sections})


AWKWARD = "ab α😀e\u0301\xa0\u2028\r\n\t,;|\"'<>&\\"


@st.composite
def annotated_documents(draw):
    """A document with mentions of one span each."""
    text = draw(st.text(AWKWARD, min_size=1, max_size=40))
    spans = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    mentions = tuple(
        Mention("CL", f"CL:{index}", "", ((start, end),), text[start:end])
        for index, (start, end) in enumerate(sorted(draw(st.lists(spans, max_size=4))))
    )
    return Document("d", text, mentions)
