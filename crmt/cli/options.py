"""Options that several commands share, and the corpus that some of them name."""

import os
import re
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from crmt.errors import CrmtError

if TYPE_CHECKING:
    from crmt.corpora.corpus import Corpus
    from crmt.ontology.vocabulary import Vocabulary

model_option = click.option(
    "--model",
    metavar="DIR",
    envvar="CRMT_MODEL",
    help="A model folder or s3:// URI. Default: CRMT_MODEL, or else the starter in the package.",
)
sets_option = click.option(
    "--sets",
    metavar="SETS",
    help="Names such as CL,SO_EXT, or core, general, extensions or all. Default: all.",
)
min_score_option = click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Keep mentions whose score is at least P. Default: each set's own threshold.",
)


def _read_min_scores(
    _: click.Context, __: click.Parameter, given: Sequence[str]
) -> float | dict[str, float] | None:
    scores = {}
    for item in (item for each in given for item in re.split(r"(?<=\d),\s*(?=\D|\d\.)", each)):
        name, _equals, value = item.rpartition("=")
        try:
            scores[name.strip() or "all"] = score = float(value)
        except ValueError:
            score = -1
        if not 0 <= score <= 1:
            raise click.BadParameter(
                f"{item!r} is not P or SET=P, with P from 0 to 1, such as 0.5."
            )
    return scores["all"] if list(scores) == ["all"] else scores or None


min_scores_option = click.option(
    "--min-score",
    multiple=True,
    callback=_read_min_scores,
    metavar="[SET=]P",
    help="Keep mentions whose score is at least P, in all sets or in one. It can be repeated. "
    "Default: each set's own threshold.",
)
overrides_option = click.option(
    "--overrides",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="A table with the columns action (block or link), text, concept and set.",
)
negation_option = click.option(
    "--negation", is_flag=True, help='Say whether each mention is negated: "no sign of fever".'
)
map_option = click.option(
    "--map", "map_to", metavar="PREFIX", help="Add each concept's ids in this vocabulary."
)
mappings_option = click.option(
    "--mappings",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="SSSOM_FILE",
    help="What --map goes by. Default: the vocabularies' cross-references.",
)
address_option = click.option(
    "--address",
    metavar="ADDRESS",
    help="Join this Ray cluster. Default: a private Ray on this machine.",
)
checkpoints_option = click.option(
    "--checkpoints",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where networks save their progress, to resume from. Default: in each node's cache.",
)
encoder_option = click.option(
    "--encoder",
    metavar="NAME|DIR|FILE",
    help="The transformer to fine-tune, in place of the recipe's: a Hugging Face name, a folder, "
    "or a YAML file of its settings.",
)
model_output_option = click.option(
    "-o", "--output", metavar="MODEL", required=True, help="A folder or s3:// URI."
)
corpus_argument = click.argument("corpus_path", metavar="CORPUS", type=click.Path(path_type=Path))
training_sets_option = click.option(
    "--sets",
    metavar="SETS",
    help="Names such as CL,SO_EXT, or core (CRAFT's default), extensions, general or all. "
    "For your own corpus, the name of the new set.",
)
documents_option = click.option(
    "--documents",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="IDS_FILE",
    help="Train on these documents. Default: CRAFT's 67 training articles, or all of your own.",
)


def training_data(
    corpus_path: Path,
    sets: str | None,
    documents: Path | None = None,
    ontology: "Vocabulary | None" = None,
    encoding: str | None = None,
) -> tuple["Corpus", tuple[str, ...], Sequence[str]]:
    """The corpus, the names of the chosen sets, and the ids of the documents to train on."""
    from crmt.corpora.corpus import open_corpus, read_ids
    from crmt.sets import choose_sets

    corpus = open_corpus(corpus_path, ontology=ontology, set_name=sets, encoding=encoding)
    names = choose_sets(sets or corpus.default_sets, corpus.sets, owner="the corpus")
    return corpus, names, read_ids(documents) if documents else corpus.training_ids


def _check_encoding(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except LookupError:
        raise click.BadParameter(f"{name!r} is unknown. Try utf-16-le or mac-roman.") from None
    return name


encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    callback=_check_encoding,
    help="The files' encoding. Default: UTF-8, UTF-16 or Windows-1252, told from each file.",
)


def _parse_columns(
    _: click.Context, __: click.Parameter, values: Sequence[str]
) -> tuple[tuple[str, str], ...]:
    from crmt.ontology.readers.table import ROLES

    parts = [value.partition("=") for value in values]
    columns = tuple((role.strip().lower().replace("-", "_"), header) for role, _, header in parts)
    if not all(role in ROLES and header.strip() for role, header in columns):
        raise click.BadParameter(f"give ROLE=HEADER, where ROLE is one of {', '.join(ROLES)}.")
    return columns


column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="ROLE=HEADER",
    callback=_parse_columns,
    help="A table's column for id, name, synonyms, parents, definition, xrefs, alt_ids, taxon or "
    "obsolete, such as name=Term. Repeat it for each. Default: found by their usual headers.",
)
prefixes_option = click.option(
    "--prefixes",
    metavar="PREFIXES",
    callback=lambda _, __, value: tuple((value or "").replace(",", " ").split()),
    help="Use the classes whose ids have these prefixes, such as EFO,MONDO, or all. "
    "Default: the set's, or the ontology's own.",
)


def _hide_gpus_if_zero(_: click.Context, __: click.Parameter, gpus: float | None) -> float | None:
    if gpus == 0:
        # This process may run networks too.
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return gpus


gpus_option = click.option(
    "--gpus",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    callback=_hide_gpus_if_zero,
    help="The part of a GPU for each worker that runs a network; 0 uses none. Default: an even "
    "share of the GPUs that there are.",
)


def ontology_option(command: Callable[..., None]) -> Callable[..., None]:
    """Add --ontology and --column, which the command gets as one `ontology`."""

    @click.option(
        "--ontology",
        multiple=True,
        type=click.Path(dir_okay=False, path_type=Path),
        metavar="FILE",
        help="The ontology of your own corpus, or another release of one CRAFT set's. "
        "Repeat it if several files make one.",
    )
    @column_option
    @wraps(command)
    def joined(
        ontology: tuple[Path, ...], columns: tuple[tuple[str, str], ...], **others: Any
    ) -> None:
        from crmt.ontology.vocabulary import Vocabulary

        if columns and not ontology:
            raise CrmtError("--column names a column of an ontology. Give that with --ontology.")
        command(ontology=Vocabulary(ontology, columns=columns) if ontology else None, **others)

    return joined


def refuse_other_options(case: str, allowed: Sequence[str]) -> None:
    """Raise if the user gave the running command an option that would have no effect."""
    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(option.name or "") == ParameterSource.COMMANDLINE
        if isinstance(option, click.Option) and is_given and option.name not in allowed:
            raise CrmtError(f"{option.opts[-1]} does not go with {case}. Leave it out.")
