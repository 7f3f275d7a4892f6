import json
import re

import pyarrow.parquet as pq
import pytest

import crmt
from crmt.components.spans import whole_spans
from crmt.stages.negation import Negation
from crmt.text.batch import Batch

# A mention in [square brackets] is negated, and one in {braces} is not.
SENTENCES = """
There was no evidence of [pneumonia].
No clinical or radiological signs of acute [heart failure] were seen.
She denies [fever], [cough], or [chest pain].
He had no [fever], [cough], [rash].
No [fever], [cough], and [rash] were seen.
No [fever] or [cough] was seen, and {anemia} improved.
He had no [fever], and {pneumonia} was diagnosed.
He had no [fever] but {pneumonia} persisted.
No [fever]; {cough} persisted.
No [fever]. {Cough} persisted.
No evidence of [pneumonia] in patients with {diabetes}.
Without [aspirin], {pneumonia} worsened.
Mice (without [tumors]) lost {neurons}.
No [acute lung injury] ([ALI]) or [sepsis] occurred.
{Astrocytes}, but not [neurons], took up {glutamate}.
{Aspirin} did not reduce {pneumonia}.
The {patient} did not have [diabetes] or [asthma].
The {biopsy} was negative for [malignancy].
Denies: [fever], [chills].
[Pneumonia] was ruled out.
[Pneumonia] and [sepsis] have been ruled out.
[Fever], [cough] and [rash] were absent.
In {mice}, [tumors] were not observed.
[Tumors] in the {liver} were not detected.
She had {fever} and [pneumonia] was ruled out.
She had {fever}, but [pneumonia] was excluded.
{Pneumonia} cannot be ruled out.
{Pneumonia} was not ruled out.
Not only {pneumonia} but also {sepsis} occurred.
Patients with or without {diabetes} took part.
There was no change in {tumor} size.
{NO} activates {guanylate cyclase}.
The no-reflow {injury} worsened.
She has {migraine without aura}.
NO EVIDENCE OF [PNEUMONIA].
There is neither [fever] nor [cough].
""".strip().splitlines()


def test_triggers_and_their_scopes():
    texts = [re.sub(r"[][{}]", "", each) for each in SENTENCES]
    batch, ranges, expected = Batch(texts), [], []
    for number, sentence in enumerate(SENTENCES):
        for count, match in enumerate(re.finditer(r"[\[{](.*?)[]}]", sentence)):
            start = match.start() - 2 * count
            ranges.append(batch.token_range(number, (start, start + len(match[1]))))
            expected.append((sentence, match[1], match[0][0] == "["))
    negated = Negation()(batch, whole_spans(*zip(*ranges, strict=True)))
    assert [each for each, said in zip(expected, negated, strict=True) if said != each[2]] == []


@pytest.mark.parametrize("text", ["", "no", "No (", "was ruled out", "not, , or", "neurons not"])
def test_a_trigger_with_nothing_around_it_negates_nothing(text):
    mentions = crmt.load(sets="CL", negation=True).annotate(text).mentions
    assert [mention for mention in mentions if mention.negated] == []


def test_records_have_the_field_only_when_it_is_asked_for(run_crmt, tmp_path):
    text = "We found astrocytes but no neurons."
    assert "negated" not in crmt.load(sets="CL").annotate(text).to_dict()["mentions"][0]
    options = ("annotate", "--text", text, "--sets", "CL", "--negation")
    record = json.loads(run_crmt(*options).stdout)
    assert [mention["negated"] for mention in record["mentions"]] == [False, True]
    lines = run_crmt(*options, "--format", "tsv").stdout.splitlines()
    assert [line.split("\t")[-1] for line in lines] == ["negated", "false", "true"]
    run_crmt(*options, "-o", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["mentions"][0].as_py() == record["mentions"]
