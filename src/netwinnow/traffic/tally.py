"""What became of the traffic that was read."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Tally:
    """Counts that grow as the work goes on.

    Attributes:
        skipped: Packets or log records that belong to no flow, by reason.
        evicted: Flows that were ended early because the flow table was full.
        dropped: Packets that the system lost before they could be read from an interface.
        notes: What the user should know, each said once.
    """

    packets: int = 0
    flows: int = 0
    alerts: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    evicted: int = 0
    dropped: int = 0
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def merge(self, other: "Tally") -> None:
        self.packets += other.packets
        self.flows += other.flows
        self.alerts += other.alerts
        self.skipped.update(other.skipped)
        self.evicted += other.evicted
        self.dropped += other.dropped
        for text in other.notes:
            self.note(text)
