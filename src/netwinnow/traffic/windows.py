"""What other flows say about a flow: KDD's traffic windows.

A flow's windows hold itself and flows that ended before it, since only those are known when it is scored,
from packets and from a log alike. They never depend on where one batch stops and the next begins.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from netwinnow.arrays import Array, Int32s, Ints, UInt32s
from netwinnow.data.hashing import group_keys
from netwinnow.jit import lean_kernel
from netwinnow.threads import thread_map
from netwinnow.traffic.records import SECOND, record_type

MEMORY = 1 << 16  # no window reaches further back than this many flows


class Window(NamedTuple):
    """The latest `cap` flows that share `group`, and lie at most `reach` before this one in `position`."""

    group: str
    other: str
    position: str
    reach: int
    cap: int


WINDOWS = {
    "recent_host": Window("host", "service", "start", 2 * SECOND, 511),
    "recent_service": Window("service", "host", "start", 2 * SECOND, 511),
    "past_host": Window("host", "service", "turn", MEMORY, 255),
    "past_service": Window("service", "host", "turn", 254, 255),
}
# `same` and `distinct` are about the window's `other` field. Each becomes a column, such as `past_host.size`.
TALLIES = ("size", "syn_errors", "rejections", "same", "distinct", "same_port")
COLUMNS = frozenset(f"{window}.{tally}" for window in WINDOWS for tally in TALLIES)

# `turn` counts the flows that ended before. An open flow has windows, but is in no other flow's.
_MEMBER = record_type(i8="position turn", u4="row other", u2="port", u1="syn_error rejected")
_NEVER = 2**62


class Windows:
    """Computes the windows that the named columns need, batch after batch."""

    def __init__(self, columns: Collection[str], n_jobs: int | None) -> None:
        self._names = [name for name in WINDOWS if any(column.startswith(f"{name}.") for column in columns)]
        self._memory: pl.DataFrame | None = None
        self._ended, self._n_jobs = 0, n_jobs

    def add_to(self, flows: pl.DataFrame) -> pl.DataFrame:
        if not self._names or flows.is_empty():
            return flows.with_columns(pl.lit(0, pl.Int32).alias(column) for column in COLUMNS if self._names)
        has_ended = ~pl.col("open")
        batch = flows.select(
            "start",
            "src_port",
            "open",
            service=pl.col("service").to_physical().cast(pl.UInt32),
            host=pl.col("dst_high").hash() ^ pl.col("dst_low"),
            turn=self._ended + has_ended.cum_sum().cast(pl.Int64) - has_ended,
            syn_error=pl.col("flag").is_in(["S0", "S1", "S2", "S3", "SH"]),
            rejected=pl.col("flag").is_in(["REJ", "RSTO", "RSTR", "RSTOS0"]),
        )
        known = batch if self._memory is None else pl.concat([self._memory, batch], rechunk=True)
        self._memory = known.filter(has_ended).tail(MEMORY)
        self._ended += len(batch) - int(batch["open"].sum())
        fields = {column.name: column.to_numpy(writable=True) for column in known}
        fields["host"] = group_keys(fields["host"]).of_row

        def survey(name: str) -> list[pl.Series]:
            tallies = _survey_window(WINDOWS[name], fields, len(batch))
            return [pl.Series(f"{name}.{tally}", row) for tally, row in zip(TALLIES, tallies, strict=True)]

        surveys = thread_map(survey, self._names, self._n_jobs if len(batch) > 2000 else 1)
        return flows.hstack([column for columns in surveys for column in columns])


def _survey_window(window: Window, fields: dict[str, Array], n_new: int) -> Int32s:
    positions, turns = fields[window.position], fields["turn"]
    flows = np.empty(len(turns), _MEMBER)
    flows["position"], flows["turn"] = positions, np.where(fields["open"], _NEVER, turns)
    flows["row"], flows["other"], flows["port"] = (
        np.arange(len(turns)),
        fields[window.other],
        fields["src_port"],
    )
    flows["syn_error"], flows["rejected"] = fields["syn_error"], fields["rejected"]
    groups = fields[window.group]
    stops = np.cumsum(np.bincount(groups))
    members, tallies = np.empty_like(flows), np.empty((len(TALLIES), n_new), np.int32)
    _group(flows, np.argsort(positions, kind="stable"), groups, stops, members)
    last_seen = np.full(int(fields[window.other].max()) + 1, -1, np.int32)
    _survey(members, np.append(stops, len(flows)), turns, window.reach, window.cap, last_seen, tallies)
    return tallies


@lean_kernel
def _group(flows: Array, order: Ints, groups: UInt32s, stops: Ints, members: Array) -> None:
    """Lay the flows out group by group, each in the given order. `stops` become the groups' starts."""
    for place in range(len(order) - 1, -1, -1):
        row = order[place]
        stops[groups[row]] -= 1
        members[stops[groups[row]]] = flows[row]


@lean_kernel
def _survey(
    members: Array, starts: Ints, turns: Ints, reach: int, cap: int, last_seen: Int32s, tallies: Int32s
) -> None:
    first_new = len(members) - tallies.shape[1]
    for group in range(len(starts) - 1):
        oldest = starts[group]
        for place in range(starts[group], starts[group + 1]):
            flow = members[place]
            if flow.row < first_new:
                continue
            while members[oldest].position < flow.position - reach:
                oldest += 1
            turn, other, port = turns[flow.row], flow.other, flow.port
            size, distinct, same, same_port = 1, 1, 1, 1
            syn_errors, rejections = 0 + flow.syn_error, 0 + flow.rejected
            last_seen[other] = place
            for earlier in range(place - 1, oldest - 1, -1):
                member = members[np.uint64(earlier)]
                if np.uint64(turn - 1 - member.turn) < np.uint64(
                    MEMORY
                ):  # it ended before, and is remembered
                    syn_errors += member.syn_error
                    rejections += member.rejected
                    same += member.other == other
                    same_port += member.port == port
                    distinct += last_seen[member.other] != place
                    last_seen[member.other] = place
                    size += 1
                    if size == cap:
                        break
            for tally, count in enumerate((size, syn_errors, rejections, same, distinct, same_port)):
                tallies[tally, flow.row - first_new] = count
