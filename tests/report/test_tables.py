import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from markupsafe import Markup

from netwinnow.report.tables import TextTable

names = st.text(r"ab_*|\`[]()<>&#$%~^{}!" + " ", min_size=1).map(lambda name: " ".join(name.split()))


@given(names)
def test_a_name_stays_text_in_markdown(name):
    html = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .render(TextTable(["Name", "Score"], [[name, "1"]]).markdown())
    )
    shown, score = re.findall(r"<td[^>]*>(.*)</td>", html)
    assert "<" not in shown
    assert (Markup(shown).unescape(), score) == (name, "1")


def test_a_name_stays_text_in_latex():
    table = TextTable(["Name", "F1, %"], [[r"[a_b] & \input{x}", "99 ± 1"], ["<$~^#>", "2"]], strong_row=1)
    assert table.latex().splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"Name & F1, \% \\",
        r"\midrule",
        r"{[}a\_b{]} \& \textbackslash{}input\{x\} & 99 $\pm$ 1 \\",
        r"\textbf{\textless{}\$\textasciitilde{}\textasciicircum{}\#\textgreater{}} & \textbf{2} \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
