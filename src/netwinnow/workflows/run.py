"""The main job: select features, train a detector, and say honestly how well it does."""

from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from netwinnow import progress
from netwinnow.classifiers.registry import make_classifier
from netwinnow.data.dataset import Dataset
from netwinnow.data.reading import Source, read, read_like
from netwinnow.data.table import Table
from netwinnow.errors import InputError
from netwinnow.model.detector import Detector
from netwinnow.selection.auto import TracePoint
from netwinnow.workflows.assessment import Assessment, HeldOut, assess, try_out
from netwinnow.workflows.protocol import plan_folds
from netwinnow.workflows.provenance import DataSummary, command_line, versions
from netwinnow.workflows.settings import Settings
from netwinnow.workflows.training import ALL_ROWS, baseline_features, fit_selector, train


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """What `run` found.

    Attributes:
        features: Selected on all training rows. `detector` uses these, and `test` judges it.
        cv: Judges the method: each fold selected its own features, listed in `fold_features`.
        cv_all_features: The same classifier on the same folds with every feature.
        trace: The best subset at each size with its inner score, where the method traces one.
        command: A command line that repeats the run.
    """

    features: list[str]
    n_all_features: int
    fraction_of_features: float
    cv: Assessment
    cv_all_features: Assessment
    test: Assessment | None
    test_all_features: Assessment | None
    fold_features: list[list[str]]
    trace: tuple[TracePoint, ...]
    method: str
    classifier: str
    protocol: str
    settings: Settings
    data: DataSummary
    test_data: DataSummary | None
    notes: tuple[str, ...]
    select_seconds: float
    command: str | None
    versions: dict[str, str]
    detector: Detector = field(repr=False, compare=False, metadata={"json": False})


def run(
    data: Dataset | Source,
    *,
    test: Dataset | Source | None = None,
    method: str = "auto",
    classifier: str = "forest",
    **options: Any,
) -> RunResult:
    """Select features and train a detector. Selection is repeated inside each fold, so `cv` has no leak.

    Args:
        data: The training data, or what `read` takes.
        test: Data that takes no part in selection or training.
        method: How to select, such as `auto` or `features:a+b`.
        classifier: What to train, such as `forest[n_estimators=50]`.
        options: The fields of `Settings`, such as `max_features`, `folds` and `seed`.
    """
    settings = Settings(**options)
    make_classifier(classifier)  # a misspelt name should not have to wait for the search
    data = data if isinstance(data, Dataset) else read(data)
    if test is not None and not isinstance(test, Dataset):
        test = read_like(test, data)
    protocol, everything = plan_folds(data, settings), baseline_features(data, settings)
    baseline = data.table.select(map(data.X.columns.index, everything))
    test_rows = None if test is None else _test_rows(test, data, baseline)

    progress.advance("Selecting and testing", 0, len(protocol) + 1)
    started = perf_counter()
    selector = fit_selector(data, ALL_ROWS, method, settings)
    select_seconds = perf_counter() - started
    final = train(data, ALL_ROWS, selector.features_, classifier, settings)
    on_test = on_test_with_all = None
    if test_rows is not None:
        on_test = assess([try_out(final, test_rows)], data.benign)
        on_test_with_all = assess(
            [try_out(train(data, ALL_ROWS, everything, classifier, settings), test_rows)], data.benign
        )

    hashes, fold_features, trials, baseline_trials = baseline.row_hashes(), [], [], []
    for done, fold in enumerate(protocol, start=1):
        progress.advance("Selecting and testing", done, len(protocol) + 1)
        held_out = HeldOut.of_fold(data, hashes, *fold)
        fold_features.append(fit_selector(data, fold.train, method, settings).features_)
        trials.append(try_out(train(data, fold.train, fold_features[-1], classifier, settings), held_out))
        baseline_trials.append(try_out(train(data, fold.train, everything, classifier, settings), held_out))

    named = [("test", None if test is None else test.sources), ("method", method), ("classifier", classifier)]
    return RunResult(
        features=selector.features_,
        n_all_features=len(everything),
        fraction_of_features=len(selector.features_) / len(everything),
        cv=assess(trials, data.benign),
        cv_all_features=assess(baseline_trials, data.benign),
        test=on_test,
        test_all_features=on_test_with_all,
        fold_features=fold_features,
        trace=getattr(selector, "trace_", ()),
        method=method,
        classifier=classifier,
        protocol=protocol.description,
        settings=settings,
        data=DataSummary.of(data),
        test_data=None if test is None else DataSummary.of(test),
        notes=(*data.notes, *protocol.notes),
        select_seconds=select_seconds,
        command=command_line("run", data, named, settings),
        versions=versions(),
        detector=final.detector,
    )


def _test_rows(test: Dataset, data: Dataset, baseline: Table) -> HeldOut:
    if test.target != data.target:
        raise InputError(f"The test data has the target {test.target}, but training has {data.target}.")
    try:
        return HeldOut.of_test_file(test, baseline)
    except InputError as error:
        raise InputError(f"{', '.join(test.sources) or 'The test data'}: {error}") from error
