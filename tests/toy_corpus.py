"""A tiny invented corpus in CRAFT's layout, with the sets CL, CL_EXT and UBERON.

The same files come out every time. Only the test articles mention the concepts in UNSEEN, and no
article mentions hepatocytes or the spleen.
"""

import random
import re
import zipfile
from xml.sax.saxutils import escape

SETS = ("CL", "UBERON", "CL_EXT")
TRAINING_IDS = tuple(str(number) for number in range(101, 113))
TEST_IDS = tuple(str(number) for number in range(201, 205))
UNSEEN = ("CL:0000127", "UBERON:0001264")
SENTENCES_PER_ARTICLE = 24

# id, name, parent, synonyms
CL_TERMS = [
    ("CL:0000000", "cell", None, []),
    ("CL:0000540", "neuron", "CL:0000000", ["nerve cell"]),
    ("CL:0000100", "motor neuron", "CL:0000540", ["motoneuron"]),
    ("CL:0000101", "sensory neuron", "CL:0000540", []),
    ("CL:0000738", "leukocyte", "CL:0000000", ["white blood cell"]),
    ("CL:0000235", "macrophage", "CL:0000738", []),
    ("CL:0000084", "T cell", "CL:0000738", ["T lymphocyte"]),
    ("CL:0000057", "fibroblast", "CL:0000000", []),
    ("CL:0000062", "osteoblast", "CL:0000000", []),
    ("CL:0000233", "platelet", "CL:0000000", []),
    ("CL:0002322", "embryonic stem cell", "CL:0000000", []),
    ("CL:0000127", "astrocyte", "CL:0000000", []),
    ("CL:0000182", "hepatocyte", "CL:0000000", []),
]
CL_EXTENSION_TERMS = [("CL_GO_EXT:cell", "cell", None, [])]
UBERON_TERMS = [
    ("UBERON:0000062", "organ", None, []),
    ("UBERON:0000955", "brain", "UBERON:0000062", []),
    ("UBERON:0000948", "heart", "UBERON:0000062", []),
    ("UBERON:0002107", "liver", "UBERON:0000062", []),
    ("UBERON:0002113", "kidney", "UBERON:0000062", []),
    ("UBERON:0002048", "lung", "UBERON:0000062", []),
    ("UBERON:0002240", "spinal cord", "UBERON:0000062", []),
    ("UBERON:0000966", "retina", "UBERON:0000062", []),
    ("UBERON:0001264", "pancreas", "UBERON:0000062", []),
    ("UBERON:0002106", "spleen", "UBERON:0000062", []),
]
CELLS = [
    ("neurons", "CL:0000540"),
    ("nerve cells", "CL:0000540"),
    ("motor neurons", "CL:0000100"),
    ("sensory neurons", "CL:0000101"),
    ("leukocytes", "CL:0000738"),
    ("macrophages", "CL:0000235"),
    ("T cells", "CL:0000084"),
    ("fibroblasts", "CL:0000057"),
    ("osteoblasts", "CL:0000062"),
    ("platelets", "CL:0000233"),
    ("cells", "CL_GO_EXT:cell"),
]
ORGANS = [(name, concept) for concept, name, _, _ in UBERON_TERMS[1:8]]
TEMPLATES = [
    "We counted {cell} in the {organ} of each animal.",
    "The {organ} held fewer {cell} after treatment.",
    "In mutants, {cell} failed to reach the {organ}.",
    "Staining for TNF-α marked {cell} but not {cell}.",
    "Sections of the {organ} and the {organ} looked normal.",
    "These {cell} divide slowly.",
    "Loss of the gene enlarged the {organ}.",
    "Samples were kept on ice for 20 minutes.",
    "The difference was not significant (Figure 2).",
    "We counted {other} in the {other} of each group.",
]
OTHER_WORDS = ["errors", "records", "samples", "images", "first half", "colonies", "cages"]
# Each sentence, with the concept and the quoted parts of each of its mentions.
DISCONTINUOUS = (
    "Both motor and sensory neurons were lost.",
    [("CL:0000100", ["motor", "neurons"]), ("CL:0000101", ["sensory neurons"])],
)
ABBREVIATION = [
    (
        "We grew embryonic stem cells (ESCs) for a week.",
        [("CL:0002322", ["embryonic stem cells"]), ("CL:0002322", ["ESCs"])],
    ),
    ("The ESCs stayed healthy.", [("CL:0002322", ["ESCs"])]),
]
UNSEEN_SENTENCE = (
    "We counted astrocytes in the pancreas of each animal.",
    [("CL:0000127", ["astrocytes"]), ("UBERON:0001264", ["pancreas"])],
)
LABELS = {term[0]: term[1] for term in CL_TERMS + CL_EXTENSION_TERMS + UBERON_TERMS}


def write_toy_craft(folder):
    """Write the corpus into `folder`, and return it."""
    annotation = folder / "concept-annotation"
    cl, extended = annotation / "CL" / "CL", annotation / "CL" / "CL+extensions"
    uberon = annotation / "UBERON" / "UBERON"
    write_ontology(cl / "CL.obo.zip", CL_TERMS)
    write_ontology(extended / "CL+extensions.obo.zip", CL_TERMS + CL_EXTENSION_TERMS)
    write_ontology(uberon / "UBERON.obo.zip", UBERON_TERMS)
    write(cl / "unused_classes_for_CL_annotations.txt", "CL:0000000\n")
    substitutes = "unused_classes_and_substitute_extension_classes_for_CL+extensions_annotations"
    write(extended / f"{substitutes}.txt", "CL:0000000\tCL_GO_EXT:cell\n")
    splits = {"train": TRAINING_IDS[:-2], "dev": TRAINING_IDS[-2:], "test": TEST_IDS}
    for split, ids in splits.items():
        write(folder / "articles" / "ids" / f"craft-ids-{split}.txt", "\n".join(ids) + "\n")
    for article_id in TRAINING_IDS + TEST_IDS:
        text, mentions = toy_article(article_id)
        write(folder / "articles" / "txt" / f"{article_id}.txt", text)
        treebank = folder / "structural-annotation" / "dependency" / "conllu"
        write(treebank / f"{article_id}.conllu", conllu_text(text))
        for set_folder, start in ((cl, "CL:"), (extended, "CL"), (uberon, "UBERON:")):
            own = [mention for mention in mentions if mention[0].startswith(start)]
            path = set_folder / "knowtator" / f"{article_id}.txt.knowtator.xml"
            write(path, knowtator_xml(article_id, text, own))
    return folder


def toy_article(article_id):
    """An article's text, and its mentions of all sets as (concept, spans)."""
    generator = random.Random(int(article_id))
    sentences = [fill(generator.choice(TEMPLATES), generator) for _ in range(SENTENCES_PER_ARTICLE)]
    sentences.insert(generator.randrange(len(sentences)), DISCONTINUOUS)
    if int(article_id) % 2:
        sentences += ABBREVIATION
    if article_id in TEST_IDS:
        sentences.append(UNSEEN_SENTENCE)
    text, mentions = f"Study {article_id}\n\n", []
    for number, (sentence, quoted) in enumerate(sentences, start=1):
        position = 0
        for concept, parts in quoted:
            starts = [sentence.index(part, position) for part in parts]
            position = starts[0] + len(parts[0])
            spans = [
                (len(text) + start, len(text) + start + len(part))
                for start, part in zip(starts, parts, strict=True)
            ]
            mentions.append((concept, spans))
        text += sentence + ("\n\n" if number % 6 == 0 else " ")
    return text.rstrip() + "\n", mentions


def fill(template, generator):
    quoted = []

    def choose(slot):
        if slot[1] == "other":
            return generator.choice(OTHER_WORDS)
        words, concept = generator.choice(CELLS if slot[1] == "cell" else ORGANS)
        quoted.append((concept, [words]))
        return words

    return re.sub(r"\{(\w+)\}", choose, template), quoted


def part_of_speech(word):
    rules = {"DT": "(?i)the|each|a|both", "IN": "in|of|on|for", "VBD": ".+ed", "NNS": ".+s"}
    rules |= {"CD": r"\d+", ".": r"\W", "NN": ".+"}
    return next(tag for tag, pattern in rules.items() if re.fullmatch(pattern, word))


def conllu_text(text):
    lines = []
    for sentence in re.split(r"(?<=\.)\s+|\n+", text.strip()):
        lines.append(f"# text = {sentence}")
        for number, (word, space) in enumerate(re.findall(r"([\w-]+|\S)( ?)", sentence), start=1):
            columns = [str(number), word, "_", "_", part_of_speech(word), "_", "_", "_", "_"]
            lines.append("\t".join([*columns, "_" if space else "SpaceAfter=No"]))
        lines.append("")
    return "\n".join([*lines, ""])


def obo_text(terms):
    lines = ["format-version: 1.2", "data-version: toy-1"]
    for concept, name, parent, synonyms in terms:
        lines += ["", "[Term]", f"id: {concept}", f"name: {name}"]
        lines += [f'synonym: "{synonym}" EXACT []' for synonym in synonyms]
        lines += [f"is_a: {parent}"] if parent else []
    return "\n".join(lines) + "\n"


def knowtator_xml(article_id, text, mentions):
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<annotations textSource="{article_id}.txt">',
    ]
    for number, (concept, spans) in enumerate(mentions):
        quote = " ... ".join(text[start:end] for start, end in spans)
        lines += [
            f'<annotation><mention id="m{number}" />'
            + "".join(f'<span start="{start}" end="{end}" />' for start, end in spans)
            + f"<spannedText>{escape(quote)}</spannedText></annotation>",
            f'<classMention id="m{number}">'
            f'<mentionClass id="{concept}">{LABELS.get(concept, "")}</mentionClass></classMention>',
        ]
    return "\n".join([*lines, "</annotations>\n"])


def write_ontology(path, terms):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(path.stem), obo_text(terms))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode("utf-8"))
