"""A table of text for the terminal and the page, and as Markdown and LaTeX. Names stay text in each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from netwinnow.text import printable

_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        # After the end of a row, a bare bracket or star would be read as that command's option.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
    }
)


@dataclass(frozen=True)
class TextTable:
    """The first `text_columns` are aligned left, and the rest, being numbers, right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    strong_row: int | None = None

    def markdown(self) -> str:
        def line(cells: Sequence[str], mark: str = "") -> str:
            # An underscore within a word, as in most feature names, is not markup.
            texts = (re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", _one_line(cell)) for cell in cells)
            return "| " + " | ".join(text and f"{mark}{text}{mark}" for text in texts) + " |\n"

        rule = "|" + "---|" * self.text_columns + "--:|" * (len(self.header) - self.text_columns) + "\n"
        body = (line(row, "**" if place == self.strong_row else "") for place, row in enumerate(self.rows))
        return line(self.header) + rule + "".join(body)

    def latex(self) -> str:
        """A tabular that needs the booktabs package."""

        def line(cells: Sequence[str], form: str = "{}") -> str:
            return " & ".join(form.format(_one_line(cell).translate(_LATEX)) for cell in cells) + r" \\"

        columns = "l" * self.text_columns + "r" * (len(self.header) - self.text_columns)
        body = (
            line(row, r"\textbf{{{}}}" if at == self.strong_row else "{}") for at, row in enumerate(self.rows)
        )
        top = (rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(self.header), r"\midrule")
        return "\n".join([*top, *body, r"\bottomrule", r"\end{tabular}", ""])


def p_value(value: float) -> str:
    return f"{value:.4f}" if value >= 0.0001 or value == 0 else f"{value:.1e}"


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())
