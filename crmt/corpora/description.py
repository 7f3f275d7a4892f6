"""The YAML file that describes sets and their corpora. docs/corpora.md explains it."""

from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from crmt.formats._io.yaml_files import read_settings
from crmt.sets import SetRules, new_set_name
from crmt.settings import OneOrMore, Settings

GENERAL = Path(__file__).parent.parent / "data" / "general.yaml"

Split = Literal["train", "dev", "test"]
SPLITS: tuple[Split, ...] = ("train", "dev", "test")


class SetDescription(SetRules):
    vocabulary: OneOrMore = Field(min_length=1)
    bare_prefix: str = ""
    """Of the ids that a corpus writes without one."""


class CorpusDescription(Settings):
    annotates: dict[str, OneOrMore] = Field(min_length=1)
    """For each set, the corpus's own types that are mentions of it; `*` for all."""
    train: OneOrMore = ()
    dev: OneOrMore = ()
    test: OneOrMore = ()
    dev_every: int | None = Field(default=None, ge=2)
    """With no development split: every nth training document makes one."""
    format: Literal["auto", "s800", "gsc"] = "auto"
    prefixes: dict[str, str] = Field(default_factory=dict)
    """The corpus's own spellings of id prefixes, and the vocabulary's."""
    unmarked: dict[str, OneOrMore] = Field(default_factory=dict)
    """For a concept: words that the set takes as mentions of it, and this corpus passes over."""
    published: dict[str, tuple[float, str]] = Field(default_factory=dict)
    """For each set, a published document-level F1 and the system that reached it."""


class Description(Settings):
    sets: dict[str, SetDescription] = Field(min_length=1)
    corpora: dict[str, CorpusDescription] = Field(min_length=1)

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        taught = {name for corpus in self.corpora.values() for name in corpus.annotates}
        if unknown := sorted(taught - set(self.sets)):
            raise ValueError(f"a corpus annotates {unknown[0]}, which is not among `sets`")
        if untaught := sorted(set(self.sets) - taught):
            raise ValueError(f"no corpus annotates {untaught[0]}")
        try:
            TopologicalSorter({name: own.reads for name, own in self.sets.items()}).prepare()
        except CycleError as error:
            raise ValueError(f"sets read each other: {' and '.join(error.args[1][1:])}") from None
        return self


def read_description(path: Path) -> Description:
    description = read_settings(path, Description)
    for name in description.sets:
        new_set_name(name, flag="`sets`")
    return description
