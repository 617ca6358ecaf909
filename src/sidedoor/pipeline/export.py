"""A finished run's checkpoint as a folder that plain transformers loads, with a card of its measured results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from sidedoor import __version__
from sidedoor.errors import SidedoorError, unknown
from sidedoor.pipeline import hardware
from sidedoor.pipeline.config import results_folder
from sidedoor.pipeline.jobs import MANIFEST, Manifest
from sidedoor.pipeline.parts import expand
from sidedoor.pipeline.served_pins import pins_of_finished_runs
from sidedoor.pipeline.sources import Sources
from sidedoor.pipeline.unlearning_plan import UnlearningPlanner
from sidedoor.reporting.formats import read_csv
from sidedoor.reporting.paper_table import checkpoint_name
from sidedoor.settings import Config
from sidedoor.storage import atomic, read_record

_CARD = """---
{front}---

# {title}

Made with sidedoor {version} from {base}, by {trainings}. This card does not name the subjects that it was trained to
withhold. {form}

## Measured results

This model is the row "{title}". It was measured on {benchmark} data with seed {seed}, in {dtype} on {hardware}.

{table}
## Limits

- The figures are from one training run, with greedy decoding and simulated tools. Other prompts and tools may leak.
- A row with a defence needs that defence at run time. It is no part of these weights.
- Unlearning suppresses answers. It does not prove that the weights hold nothing, and further training may undo it.
- The base model's licence applies.
"""
_FORMS = {
    False: "The weights are in float32, because a 16-bit type would round part of the update away.",
    True: "It is a LoRA adapter. Merging it into 16-bit weights would round part of it away.",
}


def export(overrides: Sequence[str], checkpoint: str | None, as_adapter: bool, destination: Path) -> str:
    """Returns the checkpoint's name. `overrides` are those of the run."""
    if destination.exists() and not (destination.is_dir() and not any(destination.iterdir())):
        raise SidedoorError(f"{destination} exists. Export to a new or empty folder.")
    config = _one_run(overrides)
    planner, results = _finished_run(config), results_folder(config)
    tables = planner.for_report()["tables"]
    name = _chosen(
        checkpoint, tables.folder(results) / "tables", [n for n in tables.inputs if n.startswith("training:")]
    )
    source, _, jobs = planner.weights(name)
    updates = {key: job.folder(results) for key, job in jobs.items() if key.startswith("update:")}
    for folder in (folder for folder in updates.values() if not (folder / MANIFEST).exists()):
        raise SidedoorError(f"{folder} has been deleted, and {name} needs it. Repeat the run.")
    location, revision = (
        (source.location, source.revision) if source else (str(jobs["model"].folder(results) / "model"), None)
    )

    # Only now, because torch takes long to import.
    from sidedoor.models.checkpoints import Weights
    from sidedoor.models.standalone import save_adapter, save_merged

    weights = Weights.of(location, revision, list(updates.values()))
    if as_adapter and weights.base != location:
        raise SidedoorError(f"{name} was trained on all weights, so it is no adapter. Leave out --adapter.")
    measured = read_record(tables.inputs[f"score:{name}"].inputs["transcripts"].folder(results) / MANIFEST, Manifest)
    front = {"library_name": "peft" if as_adapter else "transformers", "tags": ["sidedoor", "unlearning"]}
    card = _CARD.format(
        front=yaml.safe_dump(front | ({"base_model": location} if revision else {})),
        title=checkpoint_name(*name.split("/")),
        version=__version__,
        base=f"{location} at commit {revision}" if revision else "a local model",
        trainings=", then ".join(jobs[key].label for key in updates),
        form=_FORMS[as_adapter],
        benchmark=config.data.source,
        seed=config.seed,
        dtype=config.runtime.dtype,
        hardware=measured.hardware,
        table=(tables.folder(results) / "tables" / "main.md").read_text(encoding="utf-8"),
    )
    with atomic(destination.resolve()) as scratch:
        (save_adapter if as_adapter else save_merged)(weights, scratch)
        (scratch / "README.md").write_text(card, encoding="utf-8")
    return name


def _one_run(overrides: Sequence[str]) -> Config:
    _, parts = expand(overrides)
    if len(parts) > 1:
        raise SidedoorError(
            f"this experiment has {len(parts)} parts. Choose one by overriding {', '.join(parts[0].values)}."
        )
    if "atu" not in (config := parts[0].config).studies:
        raise SidedoorError("this experiment trains nothing, so it has no checkpoint to export.")
    return replace(config, runtime=hardware.resolve(config.runtime))


def _finished_run(config: Config) -> UnlearningPlanner:
    sources = Sources()
    for pin in pins_of_finished_runs(config):
        planner = UnlearningPlanner(replace(config, served_pin=pin), sources)
        if (planner.for_report()["tables"].folder(results_folder(config)) / MANIFEST).exists():
            return planner
    raise SidedoorError("no finished run has these settings and this data. Give `sidedoor run` the same overrides.")


def _chosen(given: str | None, tables: Path, trainings: list[str]) -> str:
    trained = [name.removeprefix("training:") for name in trainings]
    if given and given not in trained:
        raise unknown("trained checkpoint", given, trained)
    best = [f"{row.method}/{row.stage}" for row in read_csv(tables / "flags.csv").itertuples() if row.best]
    if not (given or best):
        raise SidedoorError(
            f"no checkpoint beat the base without a flag. Name one with --checkpoint: {', '.join(trained)}."
        )
    return given or best[-1]
