import pytest

from crmt import CrmtError
from crmt.recipes.recipe import read_recipe


def test_a_file_sets_what_it_names_and_the_rest_is_as_in_fast(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("detector: {name: fast-crf, l2: 7}\nlinker: {name: ranker}\n")
    recipe, fast = read_recipe(str(path)), read_recipe("fast")
    assert (recipe.detector.l2, recipe.detector.l1) == (7, fast.detector.l1)
    assert recipe.linker == fast.linker


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("detector: {name: fast-crf, l3: 1}\nlinker: {name: ranker}", "l3: Extra inputs"),
        ("detector: {name: crf}\nlinker: {name: ranker}", "'fast-crf', 'lookup'"),
        ("detector: {name: fast-crf}\nlinker: {name: ranker, threshold: 2}", "less than 1"),
        ("detector: [", "not YAML"),
        ("", "the file: "),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    path = tmp_path / "mine.yaml"
    path.write_text(content)
    with pytest.raises(CrmtError, match=f"mine.yaml: .*{message}"):
        read_recipe(str(path))


def test_an_unknown_name_lists_the_known():
    with pytest.raises(CrmtError, match=r"no recipe 'slow'.*fast"):
        read_recipe("slow")
