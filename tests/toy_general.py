"""Made-up genes, species and diseases, in the databases' own formats, and corpora about them."""

import gzip
import io
import random
import re
import tarfile

SPECIES = {"human": 9606, "mouse": 10090, "rat": 10116}
SYMBOLS = [f"{a}{b}{n}" for a in ("VOR", "KEL", "ZAN", "MUD") for b in "PX" for n in (1, 2)]
DISEASES = {"glowing fever": "D1", "ear cancer": "D2", "toe cancer": "D3", "hiccups": "D4"}
DESCRIPTION = """
sets:
  SPECIES: {vocabulary: taxdump.tar.gz, bare_prefix: NCBITaxon}
  DISEASE: {vocabulary: diseases.tsv, bare_prefix: MESH}
  GENE:
    vocabulary: "*.gene_info.gz"
    bare_prefix: NCBIGene
    other_release: true
    reads: [SPECIES]
    species:
      NCBITaxon:9606: {prefixes: [h]}
      NCBITaxon:10090: {prefixes: [m]}
      NCBITaxon:10116: {}
corpora:
  first:
    train: first-train.txt
    dev: first-dev.txt
    test: first-test.txt
    annotates: {GENE: Gene, SPECIES: Species, DISEASE: Disease}
    published: {GENE: [0.5, a guess]}
  second:
    train: second.txt
    annotates: {DISEASE: [Disease]}
"""


def gene_id(symbol, species):
    return SPECIES[species] * 100 + SYMBOLS.index(symbol.upper())


def write_gene_info(path, rows):
    """Each row is a taxon, an id, a symbol and its synonyms."""
    header = "#tax_id\tGeneID\tSymbol\tSynonyms\tdbXrefs\tdescription\ttype_of_gene\n"
    lines = ["\t".join([*map(str, row), "-", "-", "protein-coding\n"]) for row in rows]
    path.write_bytes(gzip.compress("".join([header, *lines]).encode(), mtime=0))
    return path


def write_genes(folder, species):
    symbols = SYMBOLS if species == "human" else map(str.capitalize, SYMBOLS)
    rows = [(SPECIES[species], gene_id(each, species), each, "-") for each in symbols]
    return write_gene_info(folder / f"{species}.gene_info.gz", rows)


def write_tar(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))
    return path


def write_taxdump(path):
    names = [(1, "root", "", "scientific name"), (9606, "Linnaeus, 1758", "", "authority")]
    latin = ("Homo sapiens", "Mus musculus", "Rattus norvegicus")
    for name, (common, taxon) in zip(latin, SPECIES.items(), strict=True):
        names += [(taxon, name, "", "scientific name"), (taxon, common, "", "genbank common name")]
    nodes = [(1, 1, "no rank", ""), *((taxon, 1, "species", "") for taxon in SPECIES.values())]
    tables = {"names.dmp": names, "nodes.dmp": nodes, "merged.dmp": [(7, 9606)]}
    dump = {n: "".join("\t|\t".join(map(str, r)) + "\t|\n" for r in t) for n, t in tables.items()}
    return write_tar(path, dump)


def write_ctd(path, kind, names):
    rows = "".join(f"{name}\tMESH:{local}\n" for name, local in names.items())
    path.write_text(f"# Fields:\n# {kind}Name\t{kind}ID\n#\n{rows}")
    return path


def pubtator(pmid, marked):
    """From a title with mentions written as [words|type|ids]."""
    text, lines = "", []
    for plain, words, kind, ids in re.findall(r"([^[]*)(?:\[(.*?)\|(.*?)\|(.*?)\])?", marked):
        text += plain + words
        if words:
            lines.append(f"{pmid}\t{len(text) - len(words)}\t{len(text)}\t{words}\t{kind}\t{ids}\n")
    return "".join([f"{pmid}|t|{text}\n{pmid}|a|\n", *lines, "\n"])


def abstract(pmid):
    draw = random.Random(pmid).choice
    species, symbol, disease = draw(list(SPECIES)), draw(SYMBOLS), draw(list(DISEASES))
    organism = f"[{species}|Species|{SPECIES[species]}]"
    gene = f"[{symbol}|Gene|{gene_id(symbol, species)}]"
    ill = f"[{disease}|Disease|{DISEASES[disease]}]"
    return pubtator(pmid, f"We found {gene} in a {organism} with {ill}. Loss of {gene} was rare.")


def write_toy_general(folder):
    """The description's path. The corpora have rats, and the vocabulary has no rat genes."""
    folder.mkdir(parents=True, exist_ok=True)
    write_taxdump(folder / "taxdump.tar.gz")
    write_ctd(folder / "diseases.tsv", "Disease", DISEASES)
    for species in ("human", "mouse"):
        write_genes(folder, species)
    splits = {"first-train": range(100, 220), "first-dev": range(220, 230)}
    # The second corpus trains on two of the first one's test documents.
    splits |= {"first-test": range(230, 260), "second": range(258, 270)}
    for name, pmids in splits.items():
        (folder / f"{name}.txt").write_text("".join(map(abstract, pmids)))
    (folder / "corpora.yaml").write_text(DESCRIPTION)
    return folder / "corpora.yaml"
