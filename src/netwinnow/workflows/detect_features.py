"""How a detector gets its features from a source, or why it cannot."""

import shlex

import polars as pl

from netwinnow.data.layouts import named_layout
from netwinnow.data.names import match_names
from netwinnow.data.reading import read_features
from netwinnow.errors import InputError, listing
from netwinnow.model.detector import Detector
from netwinnow.specs import parse_spec
from netwinnow.traffic.features import FEATURES, Extractor, columns_for
from netwinnow.traffic.sensors import (
    FLOWS_LAYOUT,
    PACKETS,
    SENSOR_COLUMN,
    features_from,
    logged_by,
    rough_features,
    translatable,
    translation,
)
from netwinnow.traffic.sources import Batch, Source
from netwinnow.traffic.tally import Tally
from netwinnow.traffic.timeouts import Timeouts


def table_columns(detector: Detector) -> set[str]:
    """Those that a table may have the detector's features in, or that they may be computed from."""
    known = translation(detector.origin)
    formulas = (known[name].formula for name in detector.features if name in known)
    return {*detector.features, *columns_for(formulas), SENSOR_COLUMN}


class FeaturePlan:
    """Computes the detector's features and no others. Nothing that a source lacks is ever filled in.

    Attributes:
        columns: What the source must measure for that.
    """

    def __init__(self, detector: Detector, source: Source, tally: Tally) -> None:
        self._schema, self._note, origin = detector.schema, tally.note, detector.origin
        self._layout = named_layout(source.sample.columns)
        self._extractor: Extractor | None = None
        self._formulas: dict[str, pl.Expr] | None = None
        self.columns: set[str] = set()
        sensor, given = source.sensor, features_from(source.measured)
        if sensor is None and SENSOR_COLUMN in source.sample and source.sample.height:
            sensor, settings = parse_spec(str(source.sample[SENSOR_COLUMN][0]))
            given = source.sample.columns
            if sensor == PACKETS and Timeouts.among(settings) != Timeouts.among(origin.settings):
                tally.note(f"The flows in {source.name} were cut by other timeouts than the training flows.")
        if sensor is None or (source.sensor and logged_by(origin) == sensor):
            _check_columns(detector, source)  # the source has the features as they are
            return

        known = translatable(origin, given)
        means_the_same = origin.layout is None or (origin.layout == FLOWS_LAYOUT and not source.sensor)
        if means_the_same and set(detector.features) <= set(source.sample.columns):
            return
        if missing := [name for name in detector.features if name not in known]:
            raise InputError(
                f"{source.name} cannot give the model's {listing(missing)}. {_remedy(bool(known), sensor)}"
            )
        self._formulas = {name: known[name].formula for name in detector.features}
        if source.sensor:
            needed = sorted(columns_for(self._formulas.values()))
            self._extractor = Extractor({name: FEATURES[name].formula for name in needed}, detector.n_jobs)
            self.columns = self._extractor.columns

        if rough := [name for name in detector.features if name in rough_features(origin)]:
            tally.note(f"A sensor can only approximate {listing(rough)}. Retrain with --sensor {sensor}.")
        if origin.layout is None:
            tally.note("The model does not say what made its features, so they were matched by name alone.")
        if origin.sensor not in (None, sensor):
            tally.note(
                f"The model knows the flows of the sensor {origin.sensor}. Those of {sensor} may be cut otherwise."
            )

    def features(self, batch: Batch) -> pl.DataFrame:
        if self._formulas is None:
            found = match_names((feature.name for feature in self._schema), batch.rows.columns)
            # The reader skips empty rows, and a row with a gap in each feature is not one.
            rows = batch.rows[list(found.values())].with_row_index("\0row")
            return read_features(rows, self._schema, self._note, self._layout)
        given = self._extractor.features(batch.flows) if self._extractor else batch.rows
        return given.select(**self._formulas)


def _check_columns(detector: Detector, source: Source) -> None:
    found = match_names(detector.features, source.sample.columns)
    if missing := [name for name in detector.features if name not in found]:
        retrain = shlex.join(["netwinnow", "run", "TRAINING_DATA", *(f"--drop={name}" for name in missing)])
        raise InputError(f"{source.name} lacks the model's {listing(missing)}. Retrain it without: {retrain}")


def _remedy(gives_some: bool, sensor: str) -> str:
    retrain = f"netwinnow run TRAINING_DATA --sensor {sensor}"
    if gives_some:
        return f"Retrain it on what this source gives: {retrain}"
    return f"Another flow meter made them. Make training data with `netwinnow flows`, then retrain: {retrain}"
