"""Small PubMed files, and bulk runs in this process, without Ray."""

import gzip
import os
import signal
from contextlib import closing

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from crmt.bulk.ingest import open_ingest
from crmt.bulk.output import MENTION_FIELDS
from crmt.bulk.run import open_run
from crmt.bulk.shard_writer import write_shard
from crmt.bulk.shards import ReadOptions
from crmt.bulk.view import CurrentView
from crmt.bulk.worker import Worker, load_model

NEURONS = "Neurons in the mouse brain."
LIVER = "Hepatocytes of the human liver."
NOTHING = "We thank them."


def article(pmid, title, *, abstract="", version=1, year=2020):
    return (
        f'<PubmedArticle><MedlineCitation><PMID Version="{version}">{pmid}</PMID><Article>'
        f"<Journal><JournalIssue><PubDate><Year>{year}</Year></PubDate></JournalIssue>"
        f"<Title>Made-up Letters</Title></Journal><ArticleTitle>{title}</ArticleTitle>"
        f"<Abstract><AbstractText>{abstract}</AbstractText></Abstract>"
        "</Article></MedlineCitation></PubmedArticle>"
    )


def deletion(pmid, version=1):
    return f'<DeleteCitation><PMID Version="{version}">{pmid}</PMID></DeleteCitation>'


def write_pubmed(path, *records):
    content = f"<PubmedArticleSet>{''.join(records)}</PubmedArticleSet>".encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)
    return path


def ingest(*paths, to, prune=False, **options):
    with open_ingest(paths, to, ReadOptions(**options), prune=prune) as run:
        for job in run.jobs:
            run.record(write_shard(job))
    return run.report()


def batch(shards, out, *, model="starter", wrap=None, pieces=None, **options):
    """`wrap` may put something around the annotator. `pieces` stops the run after so many."""
    with open_run(shards, out, model, **options) as run:
        if run.pending:
            annotate = load_model(run.assignment.model)
            with closing(Worker(run.assignment, wrap(annotate) if wrap else annotate)) as worker:
                for piece in run.pending[:pieces]:
                    run.record(worker.process(piece))
    return run.report()


def rows(folder, *columns):
    """As any user would read them. File names are in a fixed order, and so are these."""
    return ds.dataset(folder).to_table(columns=list(columns) or None).to_pylist()


def tables(out):
    names = ("mentions", "documents", "deletions")
    return {name: ds.dataset(out / name).to_table() for name in names if (out / name).exists()}


def current_texts(out, **options):
    documents = list(CurrentView(out, **options).documents())
    texts = {document.id: document.text for document in documents}
    assert len(texts) == len(documents)
    return texts


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def flip_bytes(path):
    """Damage the first data page of a Parquet file, and leave its footer whole."""
    chunk = pq.read_metadata(path).row_group(0).column(0)
    end = (chunk.dictionary_page_offset or chunk.data_page_offset) + chunk.total_compressed_size
    content = bytearray(path.read_bytes())
    content[end - 1] ^= 0xFF
    path.write_bytes(content)


def load_fragile_annotator():
    """One that finds nothing, and is killed by one text as if it had used all the memory."""

    def annotate(texts):
        if "poison" in texts:
            os.kill(os.getpid(), signal.SIGKILL)
        return pa.schema([("document", pa.int32()), *MENTION_FIELDS]).empty_table()

    return annotate
