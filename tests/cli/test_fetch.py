import gzip
import hashlib
import http.server
import io
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from crmt import CrmtError, load
from crmt.corpora.corpus import open_corpus
from crmt.corpora.downloads import vocabulary_downloads
from crmt.ontology.reading import read_ontology
from crmt.storage import download
from crmt.storage.sources import fetch_craft, fetch_ontology, fetch_pubmed
from tests import toy_corpus
from tests.ontology.test_fields import OWL

RELEASE = "/v4.0.1.tar.gz"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requested.append(self.path)
        fault = server.faults[self.path].pop(0) if server.faults.get(self.path) else None
        body = server.files.get(self.path)
        if self.path.endswith("/"):
            names = [Path(path).name for path in server.files if path.startswith(self.path)]
            body = "".join(f'<a href="{name}">{name}</a>' for name in names).encode()
        if fault in ("later", "whenever"):
            self.send_response(429)
            self.send_header("Retry-After", "7" if fault == "later" else fault)
            return self.end_headers()
        if body is None or fault == "busy":
            return self.send_error(503 if fault else 404)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.resumes else 0
        if start and start >= len(body):
            return self.send_error(416)
        server.starts.append(start)
        self.send_response(206 if start else 200)
        self.send_header("ETag", hashlib.md5(body).hexdigest())
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        body = body[start:]
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(
            {None: body, "drop": b"", "cut": body[: len(body) // 2], "garble": body[::-1]}[fault]
        )
        return None

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(download, "RETRY", download.RETRY.new(backoff_factor=0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.requested = {}, {}, []
        server.resumes, server.starts = False, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = toy_corpus.write_toy_craft(tmp_path_factory.mktemp("toy"))

    def pack(*extra_members):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
            for member in extra_members:
                tar.addfile(member)
            tar.add(folder, "CRAFT-4.0.1")
        return buffer.getvalue()

    return pack


def contents(folder):
    return sorted(
        path.name
        for path in folder.iterdir()
        if path.suffix not in (".lock", ".checked", ".part", ".part-of")
    )


def publish(server, path):
    server.files[path] = body = gzip.compress(path.encode())
    server.files[f"{path}.md5"] = f"MD5({path})= {hashlib.md5(body).hexdigest()}\n".encode()


def test_craft_is_downloaded_once_and_only_its_folder_is_printed(server, release, run_crmt):
    server.files[RELEASE] = release()
    first = run_crmt("fetch", "craft", "--base-url", server.url)
    again = run_crmt("fetch", "CRAFT", "--base-url", server.url)
    assert open_corpus(Path(first.stdout.strip())).test_ids == toy_corpus.TEST_IDS
    assert "Downloading v4.0.1.tar.gz" in first.stderr
    assert (again.stdout, again.stderr, server.requested) == (first.stdout, "", [RELEASE])


def test_passing_faults_are_retried_and_fetchers_share_a_download(server, release, tmp_path):
    server.files[RELEASE], server.faults[RELEASE] = release(), ["busy", "cut"]
    (tmp_path / ".craft-4.0.1.partial" / "new").mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        folders = set(pool.map(lambda _: fetch_craft(tmp_path, base_url=server.url), range(3)))
    assert folders == {tmp_path / "craft-4.0.1"}
    assert (contents(tmp_path), len(server.requested)) == (["craft-4.0.1"], 3)


def test_a_failed_fetch_leaves_nothing(server, release, tmp_path):
    def fails(message):
        with pytest.raises(CrmtError, match=message):
            fetch_craft(tmp_path, base_url=server.url)
        assert contents(tmp_path) == []

    fails("404")
    server.files[RELEASE], server.faults[RELEASE] = release(), ["cut"] * 3
    fails("the connection broke")
    for damaged in (b"<html>", release()[:-500], release()[:-8] + bytes(8)):
        server.files[RELEASE] = damaged
        fails("cannot be used")
    server.files[RELEASE] = gzip.compress(bytes(1024))
    fails("not CRAFT")
    for name in ("top/../../escaped", str(tmp_path / "escaped"), "top/..\\escaped"):
        server.files[RELEASE] = release(tarfile.TarInfo(name))
        fails("out of its folder")


def test_links_in_an_archive_are_left_out(server, release, tmp_path):
    link = tarfile.TarInfo("CRAFT-4.0.1/articles")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    server.files[RELEASE] = release(link)
    assert not (fetch_craft(tmp_path, base_url=server.url) / "articles").is_symlink()
    assert contents(tmp_path) == ["craft-4.0.1"]


def test_a_folder_in_the_way_is_kept(server, tmp_path):
    toy_corpus.write(tmp_path / "craft-4.0.1" / "notes.txt", "mine")
    with pytest.raises(CrmtError, match="Move it away"):
        fetch_craft(tmp_path, base_url=server.url)
    assert contents(tmp_path / "craft-4.0.1") == ["notes.txt"]


def test_pubmed_is_checked_and_resumes(server, tmp_path):
    paths = [f"/baseline/pubmed26n000{number}.xml.gz" for number in (1, 2)]
    paths += ["/updatefiles/pubmed26n0003.xml.gz"]
    names = [Path(path).name for path in paths]
    for path in [*paths, "/updatefiles/pubmed25n1500.xml.gz"]:
        publish(server, path)
    server.faults[paths[1]] = ["garble"] * 3
    with pytest.raises(CrmtError, match=r"1 of its files failed.*0002.*MD5"):
        fetch_pubmed(tmp_path, base_url=server.url)
    assert contents(tmp_path / "pubmed26") == [names[0], names[2]]

    def downloads():
        server.requested.clear()
        assert fetch_pubmed(tmp_path, base_url=server.url) == tmp_path / "pubmed26"
        return [path for path in server.requested if path.endswith(".gz")]

    assert downloads() == [paths[1]]
    assert (downloads(), len(server.requested)) == ([], 2)
    (tmp_path / "pubmed26" / names[0]).write_bytes(b"damaged on disk")
    (tmp_path / "pubmed26" / names[2]).write_bytes(server.files[paths[2]])
    assert downloads() == [paths[0]]
    for name, path in zip(names, paths, strict=True):
        assert (tmp_path / "pubmed26" / name).read_bytes() == server.files[path]


def test_an_ontology_is_kept_until_a_refresh_succeeds(server, tmp_path):
    def fetch(**options):
        return read_ontology(fetch_ontology("CL", tmp_path, base_url=server.url, **options)).terms

    server.files["/cl.obo"] = toy_corpus.obo_text(toy_corpus.CL_TERMS[:2]).encode()
    assert len(fetch()) == 2
    server.files["/cl.obo"] = b"<html>Down for maintenance</html>"
    with pytest.raises(CrmtError, match=r"no cl\.obo, \.json or \.owl"):
        fetch(refresh=True)
    server.files["/cl.obo"] = toy_corpus.obo_text(toy_corpus.CL_TERMS[:3]).encode()
    assert (len(fetch()), len(fetch(refresh=True)), contents(tmp_path)) == (2, 3, ["cl.obo"])


def test_json_stands_in_for_missing_obo(server, tmp_path):
    server.files["/xo.json"] = b'{"graphs": [{"nodes": [{"id": "XO:1", "lbl": "x"}]}]}'
    assert fetch_ontology("xo", tmp_path, base_url=server.url) == tmp_path / "xo.json"


def test_mistyped_names_and_addresses(server, tmp_path):
    with pytest.raises(CrmtError, match="Say craft, general, pubmed or"):
        fetch_ontology("../doid", tmp_path, base_url=server.url)
    with pytest.raises(CrmtError, match="not an http"):
        fetch_ontology("doid", tmp_path, base_url="no-scheme")
    with pytest.raises(CrmtError, match="lists no PubMed files"):
        fetch_pubmed(tmp_path, base_url=server.url)


def test_owl_stands_in_for_both(server, tmp_path):
    server.files["/xo.owl"] = OWL.encode()
    assert list(read_ontology(fetch_ontology("xo", tmp_path, base_url=server.url)).terms) == [
        "XO:2"
    ]


def test_a_download_resumes_within_a_run_and_in_the_next(server, tmp_path):
    body = server.files["/xo.obo"] = b"format-version: 1.2\n".ljust(1024)
    server.resumes, server.faults["/xo.obo"] = True, ["cut"] * 4 + ["drop"] * 2
    with pytest.raises(CrmtError, match="the connection broke"):
        fetch_ontology("xo", tmp_path, base_url=server.url)
    assert fetch_ontology("xo", tmp_path, base_url=server.url).read_bytes() == body
    assert server.starts == [0, 512, 768, 896, 960, 960, 960]
    assert {path.name for path in tmp_path.iterdir()} <= {"xo.obo", ".xo.lock"}


@pytest.mark.parametrize("newer", [b"b" * 100, b"short"], ids=len)
def test_a_file_that_changed_meanwhile_is_not_spliced(server, tmp_path, newer):
    server.resumes, server.files["/a"], server.faults["/a"] = (
        True,
        b"a" * 100,
        ["cut", "drop", "drop"],
    )
    with pytest.raises(CrmtError, match="the connection broke"):
        download.download(f"{server.url}/a", tmp_path / "a")
    server.files["/a"] = newer
    download.download(f"{server.url}/a", tmp_path / "a")
    assert (tmp_path / "a").read_bytes() == newer


def test_a_busy_server_is_given_the_time_that_it_asks_for(server, monkeypatch):
    waits = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", waits.append)
    server.files["/a"], server.faults["/a"] = b"text", ["later", "whenever", "later", "cut"]
    assert (download.download_text(f"{server.url}/a"), waits) == ("text", [7, 7])


def test_a_listing_with_gaps_is_not_complete(server, tmp_path):
    publish(server, "/baseline/pubmed26n0001.xml.gz")
    publish(server, "/updatefiles/pubmed26n0004.xml.gz")
    with pytest.raises(CrmtError, match="does not list 2 of the files, from pubmed26n0002"):
        fetch_pubmed(tmp_path, base_url=server.url)
    assert len(contents(tmp_path / "pubmed26")) == 2


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def test_general_files_are_found_by_name_and_the_missing_are_listed(server, run_crmt, tmp_path):
    splits = {f"Any/Depth/{split}.PUBTATOR": split for split in ("train", "dev", "test")}
    server.files |= {
        "/BIORED.zip": zipped(splits),
        "/CDR_Data.zip": zipped({"CDR_TestSet.PubTator.txt": "test"}),
        "/hp.obo": b"format-version: 1.2\n",
        "/taxdump.tar.gz": b"<!DOCTYPE html><html>Please log in</html>",
    }
    command = "fetch", "general", "-o", tmp_path, "--base-url", server.url
    message = run_crmt(*command, status=2).stderr
    assert (tmp_path / "general/corpora/biored/Dev.PubTator").read_text() == "dev"
    assert "the archive has no CDR_TrainingSet.PubTator.txt" in message
    assert "taxdump.tar.gz: the server sent a web page" in message
    assert contents(tmp_path / "general" / "vocabularies") == ["hp.obo"]

    server.requested.clear()
    run_crmt(*command, status=2)
    assert "/CDR_Data.zip" in server.requested
    assert {"/BIORED.zip", "/hp.obo"}.isdisjoint(server.requested)


def test_build_says_what_it_downloads_and_does_so_once(server, run_crmt, tmp_path):
    server.files["/cl.obo"] = toy_corpus.obo_text([("CL:0000540", "neuron", None, [])]).encode()
    command = "build", "-o", tmp_path / "full", "--sets", "CL", "--base-url", server.url
    assert f"{server.url}/cl.obo" in run_crmt(*command).stderr
    assert "downloading" not in run_crmt(*command).stderr
    assert server.requested.count("/cl.obo") == 1
    assert load(tmp_path / "full").concept("CL:0000540").label == "neuron"


def test_a_species_adds_its_genes_to_the_eight_usual_ones():
    names = [each.name for each in vocabulary_downloads(["*/*.gene_info.gz"], ["sus scrofa"])]
    assert (len(names), names[-1]) == (9, "Sus_scrofa.gene_info.gz")
    with pytest.raises(CrmtError, match="Latin name"):
        vocabulary_downloads(["*/*.gene_info.gz"], ["pig"])
