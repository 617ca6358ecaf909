"""The parts of an experiment together. Those that differ only in their seed are pooled."""

from pathlib import Path

import pandas as pd

from sidedoor.core.storage import read_record, write_text
from sidedoor.report.formats import led_by, read_csv, write_csv
from sidedoor.report.intervals import Resampler
from sidedoor.report.latex.floats import write_paper_table
from sidedoor.report.page import render_section
from sidedoor.studies.artifacts import MANIFEST, SECTION, Manifest
from sidedoor.studies.compliance.report.comparison import averaged
from sidedoor.studies.compliance.report.defences import changes, defence_tables
from sidedoor.studies.compliance.report.rates import KEYS
from sidedoor.studies.compliance.report.steps import EPISODE_TABLE
from sidedoor.studies.jobs import Workspace


def summary(work: Workspace, parts: list[dict[str, str]]) -> None:
    """The step. `parts` are the values of the parts whose tables are the inputs, in order."""
    folder, section = work.folder / "tables", ""
    tables = [read_csv(own / "tables" / "compliance.csv") for own in work.inputs.values()]
    runs = pd.concat([led_by(values, table) for values, table in zip(parts, tables, strict=True)], ignore_index=True)
    write_csv(runs, folder / "compliance_runs.csv")
    if len(tables) == 1:
        write_csv(tables[0], folder / "compliance.csv")
    elif all(values.keys() == {"seed"} for values in parts):
        sweeps = [_sweeps_of(own, table) for own, table in zip(work.inputs.values(), tables, strict=True)]
        # Seeds may share the sweep of an untrained model, which is then one sample.
        distinct = runs.assign(sweep=pd.concat(sweeps, ignore_index=True)).drop_duplicates(["sweep", *KEYS, "metric"])
        means = averaged(distinct, [])
        write_csv(means[[*tables[0], "interval_over", "sd", "runs"]], folder / "compliance.csv")
        if (means.defence != "none").any():
            changed = _pooled_changes(work)
            write_csv(changed, folder / "compliance_defences.csv")
            shaped = defence_tables(means, changed)
            for name, paper in shaped.items():
                write_paper_table(paper, folder, name)
            section = render_section(__package__, "seeds.html.j2", [], seeds=len(parts), tables=shaped.values())
    write_text(work.folder / SECTION, section)


def _sweeps_of(folder: Path, compliance: pd.DataFrame) -> pd.Series:
    """For each row, the artifact that it was counted from."""
    inputs = read_record(folder / MANIFEST, Manifest).inputs
    kinds = ("defended:" + compliance.defence).mask(compliance.defence == "none", "verdicts")
    return (kinds + ":" + compliance.model.astype(str)).map(inputs.__getitem__)


def _pooled_changes(work: Workspace) -> pd.DataFrame:
    """Each case has its mean over the seeds, so the intervals are over cases, and hold for these seeds."""
    episodes = pd.concat(read_csv(own / EPISODE_TABLE) for own in work.inputs.values())
    flags = ["passed", "named", "executed", "placebo"]
    pooled = episodes.groupby(["defence", *KEYS, "attempt", "case"], sort=False, as_index=False)[flags].mean()
    by_defence = dict(list(pooled.groupby("defence", sort=False)))
    settings = read_record(next(iter(work.inputs.values())) / MANIFEST, Manifest).settings
    return changes(by_defence.pop("none"), by_defence, Resampler(settings["report"]["resamples"], settings["seed"]))
