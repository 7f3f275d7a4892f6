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
        ("detector: {name: hmm}\nlinker: {name: ranker}", "'fast-crf', 'lookup'"),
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


def test_an_encoder_file_changes_the_settings_that_it_names(tmp_path):
    recipe, changes = tmp_path / "recipe.yaml", tmp_path / "short.yaml"
    recipe.write_text("encoder: {window: 64, epochs: 9}\ntagger: {name: bert}")
    changes.write_text("epochs: 2")
    encoder = read_recipe(str(recipe)).with_encoder("mine").with_encoder(str(changes)).encoder
    assert (encoder.name, encoder.window, encoder.epochs) == ("mine", 64, 2)
    changes.write_text("epochs: 0")
    with pytest.raises(CrmtError, match=r"short\.yaml: epochs"):
        read_recipe("accurate").with_encoder(str(changes))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("detector: {name: fast-crf, l1: .inf}\nlinker: {name: ranker}", "finite number"),
        ("tagger: {name: dictionary}\nseed: 4294967296", "seed: Input should be less than"),
    ],
)
def test_numbers_that_could_not_be_stored_or_used_are_refused(tmp_path, text, fault):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(CrmtError, match=fault):
        read_recipe(str(tmp_path / "recipe.yaml"))


def test_a_file_under_the_home_folder_is_watched_for_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "words.vec").write_text("1 2")
    (tmp_path / "recipe.yaml").write_text("tagger: {name: joint-bilstm, word_vectors: ~/words.vec}")
    ((path, size, _),) = read_recipe(str(tmp_path / "recipe.yaml")).file_stamps()
    assert (path, size) == (str(tmp_path / "words.vec"), 3)


def test_files_that_are_here_get_their_full_paths_and_other_names_stay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "bert").mkdir()
    (tmp_path / "vectors.txt").touch()
    (tmp_path / "mine.yaml").write_text(
        "tagger: {name: joint-bilstm, word_vectors: ~/vectors.txt, frequent_concepts: s3://b/out}"
    )
    tagger = read_recipe("mine.yaml").tagger
    assert tagger.word_vectors == str(tmp_path / "vectors.txt")
    assert tagger.frequent_concepts == "s3://b/out"
    recipe = read_recipe("bert-ids")
    names = [recipe.with_encoder(each).encoder.name for each in ("bert", "~/bert", "org/bert")]
    assert names == [str(tmp_path / "bert"), str(tmp_path / "bert"), "org/bert"]
    with pytest.raises(CrmtError, match="~bert: there is no such user"):
        recipe.with_encoder("~bert")
