"""A whole search: its plan, the trials that are still due, and then the winners' estimates."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from crmt.components.neural.extra import require_neural
from crmt.components.training_set import Gold, corpus_fingerprint
from crmt.corpora.corpus import Corpus
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.storage.checksums import fingerprint
from crmt.storage.folder import Folder
from crmt.storage.locks import exclusive
from crmt.study.tuning import report
from crmt.study.tuning.learners import Shared, feature_kind, share
from crmt.study.tuning.results import Results
from crmt.study.tuning.space import Space, change
from crmt.study.tuning.trials import ESTIMATE, Outcome, Trial

logger = logging.getLogger(__name__)


class Runner(Protocol):
    def __call__(
        self,
        trials: Sequence[Trial],
        features: Callable[[Trial], Shared],
        earlier: Sequence[Outcome],
        on_outcome: Callable[[Outcome], None],
    ) -> None:
        """Run each trial. Early stopping compares them with the `earlier` ones too."""


class Winner(NamedTuple):
    best: Outcome | None
    """None if every trial failed."""
    estimate: Outcome | None


def search(
    space: Space,
    corpus: Corpus,
    folder: Folder,
    runner: Runner,
    *,
    sets: Sequence[str],
    documents: Sequence[str] | None = None,
) -> dict[str, Winner]:
    """Search each set, going on from whatever the folder holds."""
    ids = corpus.training_ids if documents is None else documents
    if test_ids := sorted(set(ids) & set(corpus.test_ids) - set(corpus.training_ids)):
        raise CrmtError(f"{test_ids[0]} is a test article, which no search may see. Leave it out.")
    if space.recipe.is_neural:
        require_neural("this search")
    _log_plan(space, sets, len(ids), folder)
    gold = {name: corpus.documents(name, ids) for name in sets}
    for name in sets:
        _require_mentions(space, name, gold[name])
    texts = fingerprint([(each.id, each.text) for each in gold[sets[0]]])
    fingerprints = {name: _set_fingerprint(corpus, name, gold[name]) for name in sets}
    with exclusive(folder):
        results = Results.open(folder, space, texts, fingerprints)
        return _Search(space, corpus, gold, results, runner).run()


class _Search:
    def __init__(
        self, space: Space, corpus: Corpus, gold: Gold, results: Results, runner: Runner
    ) -> None:
        self._space, self._corpus, self._gold = space, corpus, gold
        self._results, self._runner = results, runner
        self._outcomes: dict[str, dict[str, Outcome]] = {name: {} for name in gold}
        self._features: dict[tuple[str, str], Shared] = {}
        self._trials = {name: self._plan(name) for name in gold}

    def run(self) -> dict[str, Winner]:
        self._run([trial for trials in self._trials.values() for trial in trials.values()])
        best = {name: report.best_of(self._tried(name), self._space.metric) for name in self._gold}
        if validation := self._space.estimate:
            winners = [self._trials[name][each.trial] for name, each in best.items() if each]
            self._run(
                [replace(t, name=ESTIMATE, validation=validation, may_stop=False) for t in winners]
            )
        return {name: Winner(best[name], self._outcomes[name].get(ESTIMATE)) for name in best}

    def _plan(self, name: str) -> dict[str, Trial]:
        space, trials = self._space, {}
        for number, values in enumerate(space.points(), start=1):
            recipe = change(space.recipe.with_defaults(self._corpus.rules(name).settings), values)
            trials[str(number)] = Trial(
                *(name, str(number), values, recipe, space.validation),
                features=(name, feature_kind(recipe)),
                document_count=len(self._gold[name]),
                may_stop=space.early_stopping.enabled,
            )
        return trials

    def _run(self, trials: Sequence[Trial]) -> None:
        found = [(trial, self._results.outcome(trial)) for trial in trials]
        earlier = [outcome for _, outcome in found if outcome]
        for outcome in earlier:
            self._outcomes[outcome.set][outcome.trial] = outcome
        for name in dict.fromkeys(outcome.set for outcome in earlier):
            self._report(name)
        if kept := sum(outcome.trial != ESTIMATE for outcome in earlier):
            logger.info("%d of %d trials are done already", kept, len(trials))
        if due := [trial for trial, outcome in found if not outcome]:
            self._runner(due, self._share, earlier, self._record)

    def _share(self, trial: Trial) -> Shared:
        if trial.features not in self._features:
            logger.info("%s: working out the features", trial.set)
            documents = self._gold[trial.set]
            self._features[trial.features] = share(self._corpus, trial.set, documents, trial.recipe)
        return self._features[trial.features]

    def _record(self, outcome: Outcome) -> None:
        self._results.add(outcome)
        self._outcomes[outcome.set][outcome.trial] = outcome
        what = f"trial {outcome.trial} of {len(self._trials[outcome.set])}"
        what = "the winner's estimate" if outcome.trial == ESTIMATE else what
        what = f"{outcome.set}: {what} ({report.describe(outcome.values)}) {outcome.status}"
        if outcome.scores:
            metric = self._space.metric
            logger.info(
                "%s: %s %.4f in %.0f s", what, metric, outcome.scores[metric], outcome.seconds
            )
        else:
            logger.warning("%s: %s", what, outcome.error)
        self._report(outcome.set)

    def _tried(self, name: str) -> list[Outcome]:
        done = self._outcomes[name]
        return [done[key] for key in self._trials[name] if key in done]

    def _report(self, name: str) -> None:
        folder, tried = self._results.folder, self._tried(name)
        estimate = self._outcomes[name].get(ESTIMATE)
        report.write_table(folder, name, self._space, [*tried, estimate] if estimate else tried)
        is_complete = len(tried) == len(self._trials[name])
        if is_complete and not estimate and any(outcome.scores for outcome in tried):
            report.write_recipes(folder, name, self._space, tried)
            report.write_plot(folder, name, self._space, tried)


def _log_plan(space: Space, sets: Sequence[str], documents: int, folder: Folder) -> None:
    logger.info(
        "plan: %d trials for each of %s, on %d documents, with %s%s%s",
        *(len(space.points()), ", ".join(sets), documents, space.validation),
        " and early stopping" if space.early_stopping.enabled else "",
        f"; then {space.estimate} for the winner" if space.estimate else "",
    )
    logger.info("varying %s, for the best %s", ", ".join(space.vary), space.metric)
    logger.info("results go to %s; the same command resumes there", folder)


def _require_mentions(space: Space, name: str, documents: Sequence[Document]) -> None:
    has_mentions = np.array([bool(document.mentions) for document in documents])
    for validation in filter(None, (space.validation, space.estimate)):
        splits = validation.splits(len(documents))
        can_learn = all(has_mentions[~held_out].any() for held_out in splits)
        if not can_learn or not has_mentions[np.any(splits, axis=0)].any():
            raise CrmtError(
                f"{name} has mentions in {has_mentions.sum()} of {len(documents)} documents. With "
                f"{validation}, that leaves none to learn from or none to score. Give more "
                "documents, or another validation."
            )


def _set_fingerprint(corpus: Corpus, name: str, documents: Sequence[Document]) -> str:
    ontology = corpus.vocabulary(name).checksum
    return fingerprint(
        corpus_fingerprint(documents), ontology, corpus.vocabulary(name).selection.to_dict()
    )
