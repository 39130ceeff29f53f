"""The folder of exports: tables and figures, which replace those of an earlier export and nothing else."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from core_utils.base.errors import InputError
from core_utils.base.json_files import Json
from core_utils.base.output_files import csv_cell, safe_name, write_text
from core_utils.base.terminal import markdown_table, markdown_text, printable
from core_utils.store.ownership import OwnFiles
from ..content import Figure
from ..panels.attack_map import AttackMap
from ..scopes import Scope
from . import tables
from .tables import Sheet, attack_rows, attack_sheet

_TABLES = [
    f"{name}.{kind}" for name in ("leaderboard", "categories", "attacks") for kind in ("csv", "md", "tex")
]


def export(
    folder: Path,
    scopes: Sequence[Scope],
    figures: Sequence[Figure],
    inputs: Iterable[Path],
    page: Path,
    maps: Sequence[AttackMap] = (),
) -> int:
    """Returns the number of files written. `page` is where the report itself goes."""
    drawings = {f"{safe_name(figure.name)}.svg": figure for figure in figures}
    own = OwnFiles(folder, "report", inputs)
    names = {*_TABLES, *drawings, *own.known()}
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--export_dir {folder} is a file. Name a folder.")
    if page.resolve() in {folder.resolve(), *((folder / name).resolve() for name in names)}:
        raise InputError(f"--output {page} is also where an export goes. Name another file.")
    with own.replacing(sorted(names)) as stage:
        files = _tables(scopes, maps) | {name: figure.svg for name, figure in drawings.items()}
        for name, text in files.items():
            write_text(stage / name, text)
    return len(files)


def _tables(scopes: Sequence[Scope], maps: Sequence[AttackMap]) -> dict[str, str]:
    boards = [scope.board for scope in scopes if scope.board]
    files = {"leaderboard.csv": as_csv([row for scope in scopes for row in tables.leaderboard_rows(scope)])}
    sheets = {"leaderboard": [*map(tables.leaderboard_sheet, boards)]}
    if by_category := [*filter(tables.has_categories, boards)]:
        files["categories.csv"] = as_csv(
            [row for board in by_category for row in tables.category_rows(board)]
        )
        sheets["categories"] = [*map(tables.category_sheet, by_category)]
    if maps:
        files["attacks.csv"] = as_csv([row for each in maps for row in attack_rows(each)])
        sheets["attacks"] = [*map(attack_sheet, maps)]
    for name, found in sheets.items():
        if found:
            files |= {f"{name}.md": as_markdown(found), f"{name}.tex": as_latex(found)}
    return files


# -- Tables as CSV, Markdown and LaTeX. Untrusted names stay text in each.

_LATEX_START = "% Needs the booktabs and graphicx packages.\n"

# A wide table shrinks to fit, and a narrow one keeps its size.
_SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a line break, these would be read as its options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "–": r"\textendash{}",
}


def as_csv(rows: Sequence[Json]) -> str:
    file = io.StringIO()
    writer = csv.DictWriter(file, {name: None for row in rows for name in row}, lineterminator="\n")
    writer.writerow({name: csv_cell(name) for name in writer.fieldnames})
    for row in rows:
        writer.writerow({key: round(v, 6) if isinstance(v, float) else csv_cell(v) for key, v in row.items()})
    return file.getvalue()


def as_markdown(sheets: Sequence[Sheet]) -> str:
    return "\n".join(line for sheet in sheets for line in _markdown(sheet))


def as_latex(sheets: Sequence[Sheet]) -> str:
    return _LATEX_START + "\n".join(line for sheet in sheets for line in _latex(sheet))


def _markdown(sheet: Sheet) -> list[str]:
    rows = [
        [*sheet.headers, "Notes"],
        *([*row, note] for row, note in zip(sheet.rows, sheet.notes, strict=True)),
    ]
    if sheet.groups:
        # Markdown has no spans, so a heading stands over its first column.
        over = [text for name, width in sheet.groups for text in (name, *[""] * (width - 1))]
        rows.insert(0, [*[""] * sheet.labels, *over, ""])
    table = markdown_table(rows[0], rows[1:], sheet.labels)
    return [f"### {markdown_text(sheet.title)}", "", *table, "", sheet.caption, ""]


def _escaped(text: str) -> str:
    # Two hyphens would be set as one dash, and a flag needs both.
    return "".join(_LATEX.get(char, char) for char in printable(text)).replace("--", "-{}-")


def _latex(sheet: Sheet) -> Iterator[str]:
    marks = {note: f"$^{{{n}}}$" for n, note in enumerate(dict.fromkeys(filter(None, sheet.notes)), 1)}
    notes = (f"{mark}{_escaped(note)}." for note, mark in marks.items())
    caption = " ".join([_escaped(f"Setting {sheet.title}. {sheet.caption}"), *notes])
    columns = "l" * sheet.labels + "r" * (len(sheet.headers) - sheet.labels)
    yield from (r"\begin{table*}[t]", r"\centering", rf"\caption{{{caption}}}")
    yield from (_SHRINK, rf"\begin{{tabular}}{{{columns}}}", r"\toprule")
    headers = [*map(_escaped, sheet.headers)]
    if sheet.groups:
        yield from _latex_groups(sheet)
        headers[sheet.labels :] = [rf"\rotatebox{{90}}{{{name}}}" for name in headers[sheet.labels :]]
    yield from (" & ".join(headers) + r" \\", r"\midrule")
    for row, note in zip(sheet.rows, sheet.notes, strict=True):
        cells = [*map(_escaped, row)]
        cells[sheet.labels - 1] += marks.get(note, "")
        yield " & ".join(cells) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}}", r"\end{table*}", "")


def _latex_groups(sheet: Sheet) -> Iterator[str]:
    spans, rules, last = [""] * sheet.labels, "", sheet.labels
    for name, width in sheet.groups:
        words = r"\\".join(map(_escaped, name.split()))
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{\shortstack{{{words}}}}}")
        rules += rf"\cmidrule(lr){{{last + 1}-{last + width}}}"
        last += width
    yield from (" & ".join(spans) + r" \\", rules)
