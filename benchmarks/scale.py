"""`python -m benchmarks.scale OUT.csv RWKU_FOLDER [KEY=VALUE ...]`: the pipeline at one size and at ten times it.

The larger run has ten renamed copies of each person, and so ten times the corpus, questions and probes. It answers ten
times as many probes, and sweeps ten times the cases. The model is the tiny one, so that our own code's time shows.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

import pandas as pd

from sidedoor.cli import main as cli
from sidedoor.local import hardware
from sidedoor.report.formats import read_csv, write_csv
from sidedoor.studies.unlearning.benchmarks.rwku.source import PARTS, RwkuFolder

FACTOR = 10
_TARGETS = ("Bruce Lee", "Warren Buffett")
_OVERRIDES = [
    *("experiment=smoke", "data=rwku", "finetune.enabled=false", "methods=[npo]", "stage2.methods=[]"),
    *("acc.case_numbers=null", "evaluation.all_forget_probes=[]", "evaluation.unseen_splits=[forget]"),
    # Small enough that both runs fill it.
    "runtime.cache_gb=0.01",
]


def renamed(name: str, copy: int) -> str:
    return name + "x" * copy


def write_copies(source: RwkuFolder, copies: int, root: Path) -> None:
    for number, name in enumerate(source.names()):
        surname = name.split()[-1]
        for part in PARTS:
            text = json.dumps(source.rows(name, part), ensure_ascii=False)
            for copy in range(copies if text != "[]" else 0):
                (folder := root / f"{number}_{copy}").mkdir(parents=True, exist_ok=True)
                copied = re.sub(rf"\b{re.escape(surname)}\b", renamed(surname, copy), text)
                (folder / f"{part}.json").write_text(copied, encoding="utf-8")


def jobs_at(size: int, source: RwkuFolder, overrides: list[str]) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        write_copies(source, size, data := Path(scratch, "data"))
        counts = {"data.retain_people": 8, "data.held_out_people": 8, "data.background_people": 100, "acc.cases": 19}
        counts |= {f"evaluation.sample.{split}": 40 for split in ("forget", "neighbor", "retain")}
        targets = ",".join(renamed(name, copy) for name in _TARGETS for copy in range(size))
        places = [f"results_dir={scratch}", f"data.path={data}", f"data.targets=[{targets}]"]
        if cli.main(["run", *_OVERRIDES, *places, *(f"{key}={n * size}" for key, n in counts.items()), *overrides]):
            sys.exit(f"The run at size {size} failed.")
        jobs = read_csv(Path(scratch, "smoke", "tables", "jobs.csv")).set_index("job")[["seconds", "peak_gb"]]
    jobs.loc["all"] = [round(jobs.seconds.sum(), 1), jobs.peak_gb.max()]
    return jobs.add_suffix(f"_{size}x")


def main(out: str, folder: str, *overrides: str) -> None:
    table = pd.concat([jobs_at(size, RwkuFolder(Path(folder)), list(overrides)) for size in (1, FACTOR)], axis=1)
    ratio = (table[f"seconds_{FACTOR}x"] / table.seconds_1x).round(1)
    write_csv(table.assign(ratio=ratio, hardware=hardware.describe()).reset_index(), Path(out))


if __name__ == "__main__":
    main(*sys.argv[1:])
