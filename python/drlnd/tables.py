"""A table of text, for a terminal and for a notebook. Its first row is the heading."""

from collections.abc import Sequence
from html import escape

lazy from tabulate import tabulate

Cells = Sequence[Sequence[str]]


def as_text(cells: Cells, notes: Sequence[str]) -> str:
    table = tabulate(cells, "firstrow", "plain", disable_numparse=True)
    return "\n".join([table, "", *notes]).rstrip()


def as_html(cells: Cells, notes: Sequence[str]) -> str:
    table = tabulate(cells, "firstrow", "html", disable_numparse=True)
    paragraphs = "".join(f"<p>{escape(note)}</p>" for note in notes)
    # The classes keep Jupyter from reading a value between dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}{paragraphs}</div>'
