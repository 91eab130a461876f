"""The main job: select features, train a detector, and say honestly how well it does."""

from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np

from netwinnow import progress
from netwinnow.classifiers.registry import make_classifier
from netwinnow.data.dataset import Dataset
from netwinnow.data.reading import Source, read, read_like
from netwinnow.model.alarm import Promise
from netwinnow.model.detector import Detector
from netwinnow.selection.auto import TracePoint
from netwinnow.specs import check_count
from netwinnow.traffic.sensors import for_sensor
from netwinnow.workflows.arming import Armed, Armourer
from netwinnow.workflows.assessment import Assessment, HeldOut, assess, held_out_test, try_out
from netwinnow.workflows.audit import Audit, audit
from netwinnow.workflows.operating import Attempt, OperatingPoint, operating_points
from netwinnow.workflows.protocol import plan_folds
from netwinnow.workflows.provenance import DataSummary, command_line, versions
from netwinnow.workflows.settings import Settings
from netwinnow.workflows.training import ALL_ROWS, baseline_features, fit_selector
from netwinnow.workflows.unseen import LeftOutFamilies, SeenAndUnseen, leave_families_out, seen_and_unseen

FAMILY_FOLDS = 3
_TASK = "Selecting and testing"


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """What `run` found.

    Attributes:
        features: Selected on all training rows. `detector` uses these, and `test` judges it.
        cv: Judges the method: each fold selected its own features, listed in `fold_features`.
        cv_all_features: The same classifier on the same folds with every feature.
        promise: The detector's threshold, if a false-alarm rate was asked for.
        operating_points: What other rates would give, under the keys `cv`, `test` and so on.
        left_out_families: How the method does on attack families held out of selection and training.
        test_families: Recall on the test rows' seen and unseen families.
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
    promise: Promise | None
    operating_points: dict[str, tuple[OperatingPoint, ...]]
    left_out_families: LeftOutFamilies | None
    test_families: SeenAndUnseen | None
    fold_features: list[list[str]]
    trace: tuple[TracePoint, ...]
    method: str
    classifier: str
    protocol: str
    settings: Settings
    data: DataSummary
    test_data: DataSummary | None
    audit: Audit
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
    false_alarms: float | None = None,
    family_folds: int = FAMILY_FOLDS,
    sensor: str | None = None,
    **options: Any,
) -> RunResult:
    """Select features and train a detector. Selection is repeated inside each fold, so `cv` has no leak.

    Args:
        data: The training data, or what `read` takes.
        test: Data that takes no part in selection or training.
        method: How to select, such as `auto` or `features:a+b`.
        classifier: What to train, such as `forest[n_estimators=50]`.
        false_alarms: The share of benign rows that may alert. Without it, the likeliest class wins.
        family_folds: Folds of the leave-families-out evaluation; 0 skips it.
        sensor: Use only the features that `packets`, `zeek` or `suricata` can give.
        options: The fields of `Settings`, such as `max_features`, `folds` and `seed`.
    """
    settings = Settings(**options)
    if method == "auto" and false_alarms and settings.max_features:
        method = "auto[backups=true]"  # spare places are best spent on attacks that training has not seen
    check_count("The number of family folds", family_folds, least=0)
    make_classifier(classifier)  # a misspelt name should not have to wait for the search
    data = for_sensor(data if isinstance(data, Dataset) else read(data), sensor)
    protocol, everything = plan_folds(data, settings), baseline_features(data, settings)
    undropped = (
        replace(data, X=data.X.drop(settings.drop, strict=False)) if settings.drop and everything else data
    )
    if test is not None and not isinstance(test, Dataset):
        test = read_like(test, undropped)
    baseline = data.table.select(map(data.X.columns.index, everything))
    test_rows = None if test is None else held_out_test(test, data, baseline)
    audited = audit(undropped, test)
    armourer, all_rows = Armourer(data, classifier, settings, false_alarms), np.arange(len(data))
    for fold in protocol:
        armourer.check(fold.train)

    progress.advance(_TASK, 0, len(protocol) + 1)
    started = perf_counter()
    selector = fit_selector(data, ALL_ROWS, method, settings)
    select_seconds = perf_counter() - started
    final = armourer.arm(all_rows, selector.features_, to_keep=True)
    attempts: dict[str, list[Attempt]] = {"cv": [], "cv_all_features": []}
    if test_rows is not None:
        attempts["test"] = [_attempt(final, test_rows)]
        attempts["test_all_features"] = [_attempt(armourer.arm(all_rows, everything), test_rows)]

    hashes, fold_features = baseline.row_hashes(), []
    for done, fold in enumerate(protocol, start=1):
        progress.advance(_TASK, done, len(protocol) + 1)
        held_out = HeldOut.of_fold(data, hashes, *fold)
        fold_features.append(fit_selector(data, fold.train, method, settings).features_)
        attempts["cv"].append(_attempt(armourer.arm(fold.train, fold_features[-1]), held_out))
        attempts["cv_all_features"].append(_attempt(armourer.arm(fold.train, everything), held_out))

    assessed = {key: assess([one.trial for one in own], data.benign) for key, own in attempts.items()}
    points = {key: operating_points(own, data.benign) for key, own in attempts.items()}
    named = [
        ("test", None if test is None else test.sources),
        ("method", method),
        ("classifier", classifier),
        ("false_alarms", false_alarms),
        ("family_folds", None if family_folds == FAMILY_FOLDS else family_folds),
    ]
    notes = (
        *data.notes,
        *(() if test is None else test.notes),
        *protocol.notes,
        *getattr(selector, "notes_", ()),
    )
    return RunResult(
        features=selector.features_,
        n_all_features=len(everything),
        fraction_of_features=len(selector.features_) / len(everything),
        cv=assessed["cv"],
        cv_all_features=assessed["cv_all_features"],
        test=assessed.get("test"),
        test_all_features=assessed.get("test_all_features"),
        promise=final.trained.detector.alarm.promise if final.trained.detector.alarm else None,
        operating_points={key: own for key, own in points.items() if own},
        left_out_families=leave_families_out(armourer, method, family_folds),
        test_families=None
        if test is None
        else seen_and_unseen(data, test, attempts["test"][0].trial.predicted),
        fold_features=fold_features,
        trace=getattr(selector, "trace_", ()),
        method=method,
        classifier=classifier,
        protocol=protocol.description,
        settings=settings,
        data=DataSummary.of(data),
        test_data=None if test is None else DataSummary.of(test),
        audit=audited,
        notes=tuple(dict.fromkeys(notes)),
        select_seconds=select_seconds,
        command=command_line("run", data, named, settings),
        versions=versions(),
        detector=final.trained.detector,
    )


def _attempt(armed: Armed, held_out: HeldOut) -> Attempt:
    return Attempt(try_out(armed.trained, held_out), armed.promises)
