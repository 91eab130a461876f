"""Finding the label, and making the target's classes of it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from netwinnow.arrays import Bools
from netwinnow.data import cells
from netwinnow.data.columns import Coded, Column
from netwinnow.data.dataset import Target
from netwinnow.data.labels import ATTACK, BENIGN_NAMES, MAX_CLASSES, NORMAL, Labels
from netwinnow.data.layouts import Layout, layout_of_classes
from netwinnow.data.leaks import LABEL_NAMES
from netwinnow.data.names import fold, match_names, name_key, name_words
from netwinnow.data.raw_table import RawTable
from netwinnow.errors import InputError, choose, listing
from netwinnow.text import counted

_BENIGN = re.compile(rf"({'|'.join(BENIGN_NAMES)}|legit)(traffic|flows?)?|no[nt]?(attack|malicious)")
_HOSTILE = frozenset({ATTACK, "malicious", "anomaly", "anomalous", "abnormal", "intrusion", "malware"})
_NO, _YES = frozenset({"0", "false", "no", "f", "n"}), frozenset({"1", "true", "yes", "t", "y"})


def class_key(name: str) -> str:
    """Equal for spellings of one class: `Normal` and `normal.`, or `DoS-Hulk` and `DoS Hulk`."""
    key = cells.value_key(name)
    return name_key(key) if key[:1].isalpha() and not re.search(r"\d\W+\d", key) else key


def find_label(table: RawTable, layout: Layout, given: str | None) -> str:
    """The column that was named; or the layout's; or one with a label's name; or the one with a benign class."""
    if given is not None:
        return find_column(table, given, "label column")
    usual = [*layout.labels, *(LABEL_NAMES[:3] if table.label else LABEL_NAMES)]
    found = match_names(usual, table.columns)
    for name in filter(found.__contains__, usual):
        # These two may as well be an address and a position.
        if name not in ("target", "y") or _few_values(table.columns[found[name]]):
            return found[name]
    values = {name: few for name, column in table.columns.items() if (few := _few_values(column))}
    plain = [
        name
        for name, few in values.items()
        if any(_BENIGN.fullmatch(class_key(word)) or layout.is_benign(word) for word in few)
        or layout_of_classes(few).name
    ]
    if guess := table.label or (plain[0] if len(plain) == 1 else None):
        table.note(f"Took the column '{guess}' for the label. Give --label if it is another.")
        return guess
    candidates = plain or sorted(values, key=lambda name: table.columns[name].has_words)[::-1]
    shown = [f"{name} ({listing(values[name], 3)})" for name in candidates[:12]] or list(table.columns)
    raise InputError(
        f"Which column of {table.name} is the label? Give --label, such as one of: {listing(shown)}. "
        "To label traffic that has no label yet, see `netwinnow flows --labels`."
    )


def find_column(table: RawTable, name: str, kind: str) -> str:
    return match_names([name], table.columns).get(name) or choose(kind, name, {n: n for n in table.columns})


def _few_values(column: Column) -> list[str]:
    """The values of a column that could be a label, or none."""
    step = 1 + column.length // 5000
    if column.has_words and len(words := column.raw_words()[1].unique(maintain_order=True)) <= MAX_CLASSES:
        few = [word for word in words.to_list() if fold(word) not in cells.NUMBER_GAPS]
        return (
            few
            if len(few) > 1 and (not column.has_numbers or len(np.unique(column.numbers()[::step])) < 50)
            else []
        )
    numbers = np.unique(column.numbers()[::step]) if column.has_numbers else np.empty(0)
    numbers = numbers[np.isfinite(numbers)]
    return [str(int(n)) for n in numbers] if 1 < len(numbers) <= 50 and (numbers % 1 == 0).all() else []


def read_classes(table: RawTable, label: str, layout: Layout, known: Sequence[str] = ()) -> Labels:
    """Each row's class, spelt as is `known` or else as most rows spell it. Rows without one leave the table."""
    detailed = {name_key(name) for name in (layout.family, layout.category) if name}
    if name_key(label) in detailed and (
        main := match_names(layout.labels[:1], table.columns).get(layout.labels[0])
    ):
        types = read_classes(table, main, layout)  # the detailed column may be blank in benign rows
        benign_rows = types.among(recognise_benign(types.names.tolist(), main, layout))
        return attack_types(table.columns[label], types, benign_rows, known)
    coded = table.columns[label].spelled()
    missing = coded.rows_where(lambda word: fold(word) in cells.WORD_GAPS or word in layout.gaps)
    if table.rows > 2 and fold(coded.words[coded.codes[-1]]) in ("total", "totals", "sum", "grand total"):
        missing[-1] |= np.count_nonzero(coded.codes == coded.codes[-1]) == 1
    if missing.all():
        raise InputError(f"The label column '{label}' of {table.name} is empty. Give another with --label.")
    if missing.any():
        first, rows = int(missing.argmax()), counted(int(missing.sum()), "row")
        table.note_row(
            f"Dropped {rows} with no label, beginning with {table.place(first)}.", "no label", first
        )
        table.keep(~missing)
        coded = Coded(coded.codes[~missing], coded.words)
    if layout.sensor == "zeek":  # copies of IoT-23 have "Malicious   C&C", with the next column glued on
        coded = Coded(coded.codes, [word.partition("   ")[0] for word in coded.words])
    try:
        classes = as_labels(coded, known)
    except InputError as error:
        raise InputError(f"In {table.name}, column '{label}': {error}") from None
    if merged := coded.tally().keys() - set(classes.names):
        table.note(
            f"These spellings were merged with the class that they resemble: {listing(sorted(merged), 5)}."
        )
    if label == list(table.columns)[-1] and table.kept is None:
        _check_last_labels(table, classes)
    return classes


def as_labels(coded: Coded, known: Sequence[str] = ()) -> Labels:
    tally = coded.tally()
    if len(tally) > 10 * MAX_CLASSES:  # refused before the slow work
        Labels.from_codes(coded.codes, np.empty(len(tally)))
    spelling = cells.merge_spellings([word for word, _ in tally.most_common()], class_key, known)
    names = sorted(set(spelling.values()))
    return Labels.from_codes(coded.recoded(spelling, names, 0, np.uint16), np.array(names))


def _check_last_labels(table: RawTable, classes: Labels) -> None:
    """A file that is cut off inside its last cell would gain a class, and `BENI` would count as an attack."""
    for part in table.parts:
        code = classes.codes[part.stop - 1]
        last = str(classes.names[code])
        if part.ends_in_mid_line and not cells.is_number(last) and classes.counts()[code] == 1:
            whole = [name for name in classes.names.tolist() if name != last and name.startswith(last)]
            if whole:
                raise InputError(
                    f"The last line of {part.name} seems cut short: its label is '{last}', not '{whole[0]}'. "
                    "Repair or remove that line, or end it with a line break if it is right."
                )


def plain_name(name: str) -> str:
    """Without the dot that ends KDD Cup 99's labels."""
    return name.removesuffix(".") or name


def recognise_benign(names: Collection[str], label: str, layout: Layout) -> list[str]:
    """The classes that are plainly not attacks."""
    keys = {name: class_key(name) for name in names}
    if benign := [name for name, key in keys.items() if _BENIGN.fullmatch(key) or layout.is_benign(name)]:
        return benign
    words = name_words(label)
    if words & _HOSTILE and (nothing := [name for name, key in keys.items() if key in ("none", "-")]):
        return nothing
    if set(keys.values()) <= _NO | _YES:
        if words & BENIGN_NAMES:
            return [name for name, key in keys.items() if key in _YES]
        if name_key(label) in LABEL_NAMES or words & {"label", *_HOSTILE}:
            return [name for name, key in keys.items() if key in _NO]
    others = [name for name, key in keys.items() if key not in _HOSTILE]
    return others if len(names) == 2 and len(others) == 1 else []


def named_benign(names: Sequence[str], normal: Sequence[str]) -> list[str]:
    """The classes that `--normal` means."""
    by_key = {class_key(name): name for name in names}
    meant = {
        by_key.get(class_key(str(n))) or choose("class for --normal", str(n), {c: c for c in names})
        for n in normal
    }
    return [name for name in names if name in meant]


def attack_types(column: Column, types: Labels, benign_rows: Bools, known: Sequence[str] = ()) -> Labels:
    """Another label column's classes. Where it has none, the row keeps the label's."""
    codes, words = coded = column.spelled()
    blank = coded.rows_where(lambda word: fold(word) in cells.NUMBER_GAPS)
    stand_ins = [name if not cells.is_number(name) else None for name in types.names.tolist()]
    named = np.array([name is not None for name in stand_ins])[types.codes]
    fallback = np.where(named, types.codes + 2, benign_rows) + len(words)
    words = [*words, ATTACK, NORMAL, *(name or "" for name in stand_ins)]
    return as_labels(Coded(np.where(blank, fallback, codes), words), known).rename(plain_name)


@dataclass(frozen=True, eq=False)
class Classes:
    """What is known about each row's class.

    Attributes:
        types: The label column's classes.
        normal: Those of them that are benign.
        family: Each row's attack type, from another column. `category` is its category.
    """

    types: Labels
    normal: tuple[str, ...]
    family: Labels | None = None
    category: Labels | None = None

    def as_target(self, target: Target, layout: Layout) -> tuple[Labels, tuple[str, ...]]:
        """The target's classes, and which of them are benign."""
        if target == "binary":
            return self.types.rename(lambda name: NORMAL if name in self.normal else ATTACK), (NORMAL,)
        if target == "label":
            return self.types, self.normal
        names = self.types.names.tolist()
        if self.category is not None:
            labels = self.category
        elif any(map(layout.category_of, names)) or set(names) <= set(self.normal):
            labels = self.types.rename(lambda name: layout.category_of(name) or name)
        else:
            raise InputError(
                "The attack categories of this data are not known. Use --target label or binary."
            )
        benign_rows = np.bincount(labels.codes, self.benign_rows(), len(labels.names))
        return labels, tuple(labels.names[2 * benign_rows > labels.counts()].tolist())

    def benign_rows(self) -> Bools:
        return self.types.among(self.normal)

    def families(self, labels: Labels) -> Labels | None:
        """The finest classes known, if they say more than `labels`."""
        finest = max(filter(None, (self.types, self.family, self.category)), key=lambda some: len(some.names))
        return finest if len(finest.names) > len(labels.names) else None


def with_other_labels(
    classes: Classes, table: RawTable, layout: Layout, label: str, others: list[str]
) -> Classes:
    """Add the families and categories that other label columns hold."""
    types, benign_rows = classes.types, classes.benign_rows()
    if layout.family and layout.category and name_key(label) in map(name_key, layout.labels):
        found = match_names([layout.family, layout.category], table.columns)
        read = {
            wanted: attack_types(table.columns[name], types, benign_rows) for wanted, name in found.items()
        }
        return replace(classes, family=read.get(layout.family), category=read.get(layout.category))
    worded = (table.columns[name] for name in others if table.columns[name].has_words)
    finer = [attack_types(column, types, benign_rows) for column in worded if _few_values(column)]
    finer = sorted(
        (some for some in finer if _is_part_of(some, benign_rows)), key=lambda some: len(some.names)
    )
    finer = [some for some in finer if len(some.names) > 2]
    return replace(classes, family=finer[-1], category=finer[0]) if finer else classes


def _is_part_of(classes: Labels, benign_rows: Bools) -> bool:
    """Whether nearly all rows of each class are on one side, benign or not."""
    benign = np.bincount(classes.codes, benign_rows, len(classes.names))
    return bool(benign.any() and np.minimum(benign, classes.counts() - benign).sum() <= 0.02 * len(classes))
