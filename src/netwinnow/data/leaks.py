"""Columns that say which row this is, or what its label is, and nothing about the traffic.

A name is enough where it is unmistakable. Otherwise the values decide, unless the name is that of a measurement.
"""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from netwinnow.arrays import Array, Bools
from netwinnow.data import cells, times
from netwinnow.data.columns import Column
from netwinnow.data.labels import BENIGN_NAMES, MAX_CLASSES, Labels
from netwinnow.data.layouts import known_features
from netwinnow.data.limits import MAX_CATEGORIES
from netwinnow.data.names import UNNAMED, fold, name_key, name_words
from netwinnow.data.table import encode_series

REASONS = {
    "row": "a row number, which tells where the row stood in the file",
    "id": "an identifier, which names the flow and says nothing about it",
    "address": "an address, which tells who was attacked here and not what an attack looks like",
    "port": "the source port, which the sender picks at will",
    "time": "a timestamp, which tells when the attacks were staged",
    "label": "another label column, which gives the answer away",
    "words": f"text with more than {MAX_CATEGORIES:,} different values, which is the limit",
}
# In the order in which they are taken for the label.
LABEL_NAMES = (
    "label", "labels", "class", "classlabel", "binarylabel", "isattack", "ismalicious", "isanomaly", "attack",
    "attacklabel", "attacktype", "attackcat", "attackcategory", "attackclass", "attackname", "malicious",
    "intrusion", "anomaly", "groundtruth", "target", "y", "isbenign", "isnormal",
)  # fmt: skip

_SOURCE = "(src|source|orig|originator|client|cli|sender)"
_END = f"({_SOURCE}|dst|dest|destination|resp|responder|server|srv|receiver|remote|local)"
_NAMES = {
    "row": r"id|no|nr|#|index|idx|row(id|no|num|number|index)?|(record|serial|frame)(id|no|num|number)|pkseqid"
    r"|level0|indexlevel\d|unnamed:0\d*",
    "id": r"(flow|conn|connection|session|community|event|sample)(id|uid|key|hash)|u?uid|guid",
    "address": rf"(ipv[46]|ip|eth)?{_END}(ip(v[46])?(addr|address)?|addr|address|mac(addr|address)?)"
    rf"|(ip(v[46])?|eth|mac){_END}(host|addr)?|id(orig|resp)h|[sd](addr|mac)|(ip|mac)(addr|address)",
    "port": rf"(l4|tcp|udp)?({_SOURCE}|s)(transport|tcp|udp)?(port|prt|pt)(number|no|num)?|port{_SOURCE}|(id)?origp",
    "time": r"ts|timestamp|datetime|date|[sl]time|(flow)?(start|end|last)(time|timestamp|ts)|(date)?(first|last)seen"
    r"|(first|last)switched|frametime(epoch|relative)?|flow(start|end)((milli|micro|nano)?seconds)?",
    "label": "|".join(LABEL_NAMES) + "|detailedlabel|sublabel|subcategory|labelencoded",
}
_MEASURES = frozenset(
    "avg bits bps byte bytes byts cnt count ct delay delta diff dur duration elapsed entropy flag flags gap iat idle "  # noqa: SIM905
    "inter interarrival interval jitter latency len length load logins max mean median min packet packets pkt pkts "
    "pps proto protocol rate ratio rtt service size state std sum tot total ttl var volume win window".split()
)
_DESTINATION = frozenset(
    {"dst", "dest", "destination", "resp", "server", "srv", "target", "dport", "dsport", "dp", "dpt"}
)
_TIME_WORDS = frozenset(
    {"time", "ts", "timestamp", "stamp", "date", "epoch", "clock", "start", "end", "seen", "t"}
)
_LABEL_WORDS = frozenset(
    "alert anomalous anomaly attack benign cat category class evil family gt incident intrusion label labels "  # noqa: SIM905
    "malicious malware normal outcome result scenario subcategory tactic tag target technique threat truth type "
    "verdict".split()
)
_ADDRESS = (
    r"(?i)(\d{1,3}\.){3}\d{1,3}|([0-9a-f]{2}[:-]){5}[0-9a-f]{2}"
    r"|([0-9a-f]{1,4}:){7}[0-9a-f]+|[0-9a-f:]*::[0-9a-f:.]*"
)
_SAMPLE = 2000
_ENOUGH_ROWS = 30  # in fewer, any pattern may be chance


def by_name(name: str) -> str | None:
    key = name_key(name)
    return next((reason for reason, pattern in _NAMES.items() if re.fullmatch(pattern, key)), None)


def as_copy(name: str, columns: Mapping[str, Column]) -> str | None:
    """A column that is repeated under its own name, or under what pandas, Polars or R make of that."""
    match = re.fullmatch(r"(.+)(\.\d+|_duplicated_\d+)", name)
    if not match or match[1] not in columns:
        return None
    first, copy = columns[match[1]], columns[name]
    if first.has_words or copy.has_words:
        one, other = (
            pl.Series(coded.words).gather(coded.codes) for coded in (first.spelled(), copy.spelled())
        )
        same = one.equals(other)
    else:
        same = np.array_equal(first.numbers(), copy.numbers(), equal_nan=True)
    return f"a second copy of the column {match[1]}" if same else None


def by_words(column: Column) -> str | None:
    """Judges text by a sample, before any time goes into making categories of it."""
    if column.kind == "time" or not column.has_words:
        return "time" if column.kind == "time" else None
    codes, vocabulary = column.raw_words()
    sample = codes[:: 1 + len(codes) // _SAMPLE]
    words = vocabulary.gather(sample[sample > 0]).str.strip_chars()
    words = words.filter(~words.str.to_lowercase().is_in(list(cells.NUMBER_GAPS)))
    if not len(words) or (column.has_numbers and 2 * len(words) < len(sample)):
        return None
    if 10 * int(words.str.contains(rf"^\[?({_ADDRESS})\]?([:/]\d+)?$").sum()) >= 8 * len(words):
        return "address"
    if times.look_like_times(words) and not _is_measure(column.name):
        return "time"
    distinct = words.unique(maintain_order=True)
    if 2 * sum(map(cells.is_number, distinct.head(50))) > min(50, len(distinct)):
        return None
    if 10 * int(words.str.contains(r"(\d{1,3}\.){3}\d{1,3}\D.*(\d{1,3}\.){3}\d").sum()) >= 8 * len(words):
        return "id"
    if (
        len(words) >= _ENOUGH_ROWS
        and len(distinct) > 0.95 * len(words)
        and not cells.case_matters(column.name, ())
    ):
        return "id"
    return (
        "words" if len(vocabulary) > MAX_CATEGORIES and vocabulary.n_unique() > MAX_CATEGORIES + 1 else None
    )


def by_numbers(name: str, numbers: Array) -> str | None:
    if _is_measure(name):
        return None
    sample = numbers[:: 1 + len(numbers) // _SAMPLE].astype(np.float64)
    sample = sample[np.isfinite(sample)]
    distinct, words = np.unique(sample), name_words(name)
    if len(distinct) < 2:
        return None
    low, high, whole = distinct[0], distinct[-1], bool((distinct == np.rint(distinct)).all())
    unit = times.epoch_unit(low, high)
    if unit and (words & _TIME_WORDS or high - low < 1e8 * unit):  # three years
        return "time"
    if whole and name.startswith(UNNAMED) and 2 * len(distinct) > len(sample):
        return "row"
    if len(sample) < _ENOUGH_ROWS:
        return None
    # Most steps, not all: files that were joined start again.
    if words & _TIME_WORDS and 2 * len(distinct) > len(sample) and np.mean(np.diff(sample) >= 0) > 0.98:
        return "time"
    if not whole or words & _DESTINATION or 2 * len(distinct) < len(sample):
        return "row" if whole and not words & _DESTINATION and _counts_rows(numbers) else None
    if _counts_rows(numbers) or np.mean(np.diff(sample) > 0) > 0.995 or _is_shuffled_count(numbers):
        return "row"
    if words & {"id", "uid", "uuid", "key", "hash"} and len(distinct) > 0.95 * len(sample):
        return "id"
    is_ephemeral = 49152 < high <= 65535 and np.mean(sample >= 1024) > 0.9 and np.median(sample) > 25_000
    return "port" if is_ephemeral else None


def as_label(series: pl.Series, classes: Labels, benign_rows: Bools) -> str | None:
    """Whether a column spells the label another way: by a telling name and nearly, or by any name and exactly."""
    if _is_measure(series.name):
        return None
    feature, values = encode_series(series)
    for rows in (slice(None, None, 1 + len(values) // _SAMPLE), slice(None)):  # a sample clears most columns
        distinct, codes = np.unique(values[rows], return_inverse=True)
        if not 1 < len(distinct) <= min(MAX_CLASSES, len(codes) // 2):
            return None
        by_class, by_side = _crossed(codes, classes.codes[rows]), _crossed(codes, benign_rows[rows])
        enough = len(codes) >= _ENOUGH_ROWS and len(codes) - by_class.sum(axis=0).max() >= 5
        if name_words(series.name) & _LABEL_WORDS:
            fits = any(map(_nearly_tells, (by_side, by_class, by_class.T)))
        elif feature.categories is None:  # the classes, numbered
            numbered = distinct[0] in (-1, 0, 1) and distinct[-1] <= max(len(classes.names), 2)
            fits = numbered and enough and (_one_to_one(by_class) or _one_to_one(by_side))
        else:  # one word for all benign rows, and for no other
            plain = any(fold(word) in BENIGN_NAMES for word in feature.categories)
            apart = by_side.shape[1] == 2 and np.count_nonzero(by_side[:, 1]) == 1 and _errors(by_side) == 0
            fits = (plain and _nearly_tells(by_side)) or (enough and (apart or _one_to_one(by_class)))
        if not fits:
            return None
    return "label"


def _is_measure(name: str) -> bool:
    return name_key(name) in known_features() or bool(name_words(name) & _MEASURES)


def _counts_rows(numbers: Array) -> bool:
    return bool(np.mean(np.diff(numbers[:100_000].astype(np.float64)) == 1) > 0.9)


def _is_shuffled_count(numbers: Array) -> bool:
    """Every value differs, and they lie as close together as a random share of some file's row numbers would."""
    span = float(np.nanmax(numbers)) - float(np.nanmin(numbers)) + 1
    # By chance, n values among `span` would have n * n / (2 * span) equal pairs.
    return len(numbers) <= span < len(numbers) ** 2 / 25 and pl.Series(numbers).n_unique() == len(numbers)


def _crossed(codes: Array, other: Array) -> Array:
    width = int(other.max()) + 1
    counts = np.bincount(codes * width + other, minlength=(int(codes.max()) + 1) * width).reshape(-1, width)
    return counts[:, counts.any(axis=0)]


def _errors(counts: Array) -> int:
    return int(counts.sum() - counts.max(axis=1).sum())


def _nearly_tells(counts: Array) -> bool:
    """Whether the row of a table of counts gives its column, with a twentieth of the errors of a blind guess."""
    return counts.shape[1] > 1 and 20 * _errors(counts) <= counts.sum() - counts.sum(axis=0).max()


def _one_to_one(counts: Array) -> bool:
    return bool(np.count_nonzero(counts) == counts.shape[0] == counts.shape[1])
