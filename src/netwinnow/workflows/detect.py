"""Running a detector on traffic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs

from netwinnow.arrays import Ints
from netwinnow.data.table import Table
from netwinnow.errors import InputError
from netwinnow.files import PathLike
from netwinnow.model.detector import Detector, Verdicts
from netwinnow.model.file import load_model
from netwinnow.traffic.features import FEATURES
from netwinnow.traffic.identity import as_seconds, identify
from netwinnow.traffic.meter import Metering
from netwinnow.traffic.sources import Batch, Followed, Interface, Traffic, as_list, open_source
from netwinnow.traffic.synthetic import pcap_bytes, udp_frame
from netwinnow.traffic.tally import Tally
from netwinnow.traffic.timeouts import LONGEST, MAX_FLOWS, REPORT_INTERVAL, Timeouts
from netwinnow.workflows.detect_drift import Drift
from netwinnow.workflows.detect_features import FeaturePlan

_DRIFT_MEMORY = 100_000  # flows, where there is no end to them
_IDENTITY = {
    "ts": pl.Float64,
    "src_ip": pl.String,
    "src_port": pl.UInt16,
    "dst_ip": pl.String,
    "dst_port": pl.UInt16,
    "community_id": pl.String,
}


@dataclass(frozen=True, eq=False)
class Detection:
    """
    Attributes:
        alerts: A row for each alert: the flow's time, addresses and Community ID where known, then `source`,
            `row`, `class`, `score` and the struct `features`. A model with no benign class lists every flow.
        tally: The counts and notes.
        drift: The features that are far from training, with their distance from 0 to 1.
        unseen: For each feature, the flows with a category that training never had.
    """

    alerts: pl.DataFrame
    tally: Tally
    drift: dict[str, float]
    unseen: dict[str, int]


class Judged(NamedTuple):
    """A batch of one source, whose `first_row` counts from 1, with its features and verdicts."""

    source: str
    first_row: int
    batch: Batch
    features: pl.DataFrame
    verdicts: Verdicts


class Watch:
    """A detector at work on one source after another. `tally` and `drift` grow as it goes.

    Args:
        max_flows: The most flows that may be open at once.
        interval: A flow that goes on is scored at its first packet after each so many seconds.
        stop: Once it is set, reading ends and the pending flows are scored.
        tally: Takes the counts and notes, in place of a new one.
    """

    def __init__(
        self,
        detector: Detector,
        *,
        max_flows: int = MAX_FLOWS,
        interval: float = REPORT_INTERVAL,
        stop: Event | None = None,
        tally: Tally | None = None,
    ) -> None:
        self.detector, self.tally, self.drift = detector, tally or Tally(), Drift(detector)
        self.stop = stop or Event()
        self.can_alert = bool(np.isin(detector.classes, detector.benign).any())
        self._metering = Metering(Timeouts.among(detector.origin.settings), max_flows, interval)
        if not self.can_alert:
            self.tally.note(
                "The model knows no benign class, so it cannot alert, and every flow is listed with its class. "
                "Train it with --normal CLASS to get alerts."
            )

    def judge(self, traffic: Traffic) -> Iterator[Judged]:
        """The verdicts on every flow of one source."""
        with open_source(traffic, self._metering, self.tally, self.stop) as source:
            if source.is_empty:
                return
            plan, row = FeaturePlan(self.detector, source, self.tally), 1
            for batch in source.batches(plan.columns):
                try:
                    features = plan.features(batch)
                    table = self.drift.conform(Table.from_frame(features))
                except InputError as error:
                    raise InputError(f"{source.name}: {error}") from error
                verdicts = self.detector.judge(table)
                has_ended = (
                    ~batch.flows["open"].to_numpy() if batch.flows.width else np.ones(len(table), bool)
                )
                self.tally.flows += int(has_ended.sum())
                self.tally.alerts += int(verdicts.alerts.sum())
                self.drift.add(table, verdicts.alerts, has_ended)
                if isinstance(traffic, Interface | Followed):
                    self.drift.forget(_DRIFT_MEMORY)
                yield Judged(source.name, row, batch, features, verdicts)
                row += len(table)

    def alerts(self, traffic: Traffic) -> Iterator[pl.DataFrame]:
        """The alerts of one source as they come, a frame for each batch, in the form of `Detection.alerts`."""
        for source, first_row, batch, features, verdicts in self.judge(traffic):
            rows = np.flatnonzero(verdicts.alerts | (not self.can_alert))
            found = pl.DataFrame({"row": first_row + rows, "score": verdicts.scores[rows]}).select(
                pl.lit(source).alias("source"),
                "row",
                pl.Series("class", self.detector.classes.astype(str)).gather(verdicts.codes[rows]),
                "score",
                features[rows].cast({cs.enum() | cs.categorical(): pl.String}).to_struct("features"),
            )
            yield pl.DataFrame([*_identities(batch, rows), *found])

    def warm_up(self) -> None:
        """Compile and load all that a capture needs, which would else hold up the first packets."""
        with TemporaryDirectory() as folder:
            path = Path(folder, "sample.pcap")
            path.write_bytes(pcap_bytes([(0, udp_frame(("192.0.2.1", 1), ("192.0.2.2", 2)))]))
            try:
                list(Watch(self.detector).alerts(path))
            except InputError as error:
                raise InputError(str(error).replace(str(path), "An interface")) from error

    def finish(self) -> None:
        """Add what can be said only at the end to the tally's notes."""
        for note in self.drift.notes():
            self.tally.note(note)


def detect(
    model: Detector | PathLike,
    sources: Traffic | Sequence[Traffic],
    *,
    jobs: int | None = None,
    **options: Any,
) -> Detection:
    """Run a detector on captures, Zeek or Suricata logs, or tables. Each source is metered on its own.

    Args:
        model: A detector, or a model file.
        jobs: Threads for a model that is loaded here.
        options: Those of `Watch`, which also gives alerts as they come.
    """
    traffic = as_list(sources)
    watch = Watch(model if isinstance(model, Detector) else load_model(model, jobs), **options)
    parts = [alerts for one in traffic for alerts in watch.alerts(one)]
    watch.finish()
    nothing = pl.DataFrame(
        schema={"source": pl.String, "row": pl.Int64, "class": pl.String, "score": pl.Float64}
    )
    alerts = pl.concat(parts or [nothing], how="diagonal_relaxed")
    return Detection(alerts, watch.tally, watch.drift.far_features(), dict(watch.drift.unseen))


def judge_flows(detector: Detector, traffic: Traffic) -> Verdicts:
    """The verdicts on all flows of a source, each as it ended."""
    watch = Watch(detector, interval=LONGEST)
    parts = [judged.verdicts for one in as_list(traffic) for judged in watch.judge(one)]
    if not parts:
        raise InputError(f"There are no flows in {traffic}.")
    return Verdicts(*map(np.concatenate, zip(*parts, strict=True)))


def _identities(batch: Batch, rows: Ints) -> pl.DataFrame:
    if batch.flows.width:
        flows = batch.flows[rows]
        extras = flows.select(
            "open", proto=FEATURES["protocol_type"].formula.cast(pl.String), end=as_seconds("end")
        )
        return identify(flows).hstack(extras)
    if not set(_IDENTITY) <= set(batch.rows.columns):  # only in a table of `flows` is their meaning sure
        return pl.DataFrame()
    columns = [pl.col(name).cast(kind, strict=False) for name, kind in _IDENTITY.items()]
    proto = [pl.col("protocol_type").cast(pl.String).alias("proto")] if "protocol_type" in batch.rows else []
    return batch.rows[rows].select(*columns, *proto)
