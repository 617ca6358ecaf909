import re
import shutil
import subprocess

import pandas as pd
import pytest

from sidedoor.report.latex.floats import latex
from sidedoor.report.latex.text import escape
from sidedoor.report.paper import PaperTable

NAMES = [
    "[Zoë] Łukasz Dvořák (collapsed)",
    "*A&B_c|<i> 100% $#{}~^\\ (her own words)",
    '† ‡ § ¶ ± 北京 β Nguyễn Ząb 🙂 --x `"\n\x00',
    "/a/long/folder/" + "W" * 90,
]


def paper(rows, columns, cell="100.0 ± 10.0"):
    values = {f"Group {number // 3}, metric {number}": cell for number in range(columns)}
    table = pd.DataFrame([{"Run": f"r{at // 6}", "Name": name, **values} for at, name in enumerate(rows)])
    return PaperTable(
        "Title",
        table,
        "A long\nnote.",
        rows[0],
        sections=["Run"],
        stubs=["Name"],
        headers={title: tuple(title.split(", ")) for title in values},
        flags={"collapsed": "c", "best": "*"},
        legend=" ".join(rows[:4]),
    )


def test_text_stays_text():
    assert escape("[é] A&B_c|* ±") == r"{[}\'{e}{]} A\&B\_c\textbar{}{*} \ensuremath{\pm}"


@pytest.mark.parametrize(("columns", "kind", "panels"), [(2, "table", 1), (6, "table*", 1), (12, "table*", 2)])
def test_a_table_takes_a_column_or_the_page_or_is_cut_into_panels(columns, kind, panels):
    text = latex(paper(["Base"], columns), "main")
    assert (re.findall(r"\\begin\{(table\*?)\}", text), text.count(r"\toprule")) == ([kind], panels)
    assert text.count("100.0") == columns


def test_a_long_table_goes_on_in_further_floats_and_loses_no_row():
    text = latex(paper([f"row{number}" for number in range(90)], 1), "main")
    assert re.findall(r"^row(\d+)", text, re.MULTILINE) == list(map(str, range(90)))
    assert re.findall(r"\\label\{(.*?)\}", text) == ["tab:main", "tab:main-2", "tab:main-3"]


def test_a_flag_becomes_a_mark_that_is_explained_and_other_brackets_stay():
    text = latex(paper(["Base (mine)", "NPO (collapsed)"], 1), "main")
    assert r"NPO\textsuperscript{c} &" in text
    assert "Base (mine) &" in text
    assert "Flags: c = collapsed." in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_tables_of_every_size_compile_in_two_columns_with_booktabs_alone_and_no_box_is_overfull(tmp_path):
    papers = [paper(["NPO + warm-up (collapsed, best)"], columns) for columns in range(1, 12)]
    papers += [paper(NAMES, columns, "-100.0 (-100.0 to +100.0)†‡") for columns in (1, 2, 7)]
    papers += [paper([f"row {number}" for number in range(90)], columns) for columns in (1, 5, 20)]
    papers.append(paper(NAMES * 20, 3))
    body = "\n\\clearpage\n".join(latex(one, f"t{number}") for number, one in enumerate(papers))
    widths = r"\setlength{\textwidth}{6.75in}\setlength{\columnsep}{0.25in}\setlength{\textheight}{9in}"
    head = rf"\documentclass[twocolumn]{{article}}\usepackage{{booktabs}}{widths}\begin{{document}}"
    (tmp_path / "paper.tex").write_text(f"{head}\n{body}\\end{{document}}", encoding="utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True)
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert re.findall(r"^!.*|Overfull.*|Float too large.*|Missing character.*", log, re.MULTILINE) == []
    assert done.returncode == 0
