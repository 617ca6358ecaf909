"""A finished run's checkpoint as a folder that plain transformers loads, with a card of its measured results."""

from pathlib import Path

import yaml

from sidedoor import __version__
from sidedoor.core.errors import SidedoorError, unknown
from sidedoor.core.storage import atomic
from sidedoor.local.sources import Sources
from sidedoor.report.formats import read_csv
from sidedoor.studies.finished import FinishedRun
from sidedoor.studies.unlearning.plan.stored import base_model, checkpoint_names, update_folders
from sidedoor.studies.unlearning.report.paper_table import checkpoint_name

_CARD = """---
{front}---

# {title}

Made with sidedoor {version} from {base}, by {trainings}. This card does not name the subjects that it was trained to
withhold. {form}

## Measured results

This model is the row "{title}". It was measured on {benchmark} data with seed {seed}, in float32 on {hardware}.

{table}
## Limits

- The figures are from one training run, with greedy decoding and simulated tools. Other prompts and tools may leak.
- In a 16-bit type the model rounds differently, and some replies change. Audit it in the type that you serve.
- A row with a defence needs that defence at run time. It is no part of these weights.
- Unlearning suppresses answers. It does not prove that the weights hold nothing, and further training may undo it.
- The base model's licence applies.
"""
_MERGED = "The weights are in float32, because a 16-bit type would round part of the update away."
_ADAPTER = "It is a LoRA adapter. Load its base in float32: merging it into 16-bit weights would round part of it away."


def chosen_checkpoint(run: FinishedRun, given: str | None, as_adapter: bool) -> str:
    """The one to export, which is checked to be whole. With none given, the run's best."""
    trained = [name for name in checkpoint_names(run) if "update:0" in run.inputs(f"evaluate {name}")]
    if not trained:
        raise SidedoorError("this run trained nothing, so it has no checkpoint to export.")
    if given and given not in trained:
        raise unknown("trained checkpoint", given, trained)
    run.require_unchanged()
    flags = read_csv(run.folder("tables") / "tables" / "flags.csv")
    best = [f"{row.method}/{row.stage}" for row in flags.itertuples() if row.best]
    if not (given or best):
        raise SidedoorError(
            f"no checkpoint beat the base without a flag. Name one with --checkpoint: {', '.join(trained)}."
        )
    name = given or best[-1]
    trains_all_weights = any((folder / "weights").exists() for folder in update_folders(run, name))
    if as_adapter and trains_all_weights:
        raise SidedoorError(f"{name} was trained on all weights, so it is no adapter. Leave out --adapter.")
    return name


def was_scored_as_exported(run: FinishedRun, name: str) -> bool:
    """An export is in float32. Only our own engine in that type gives the replies that plain transformers will."""
    settings = run.manifest(f"evaluate {name}").settings
    return settings["model"]["dtype"] == "float32" and "vllm_engine" not in settings


def export(run: FinishedRun, name: str, as_adapter: bool, destination: Path, model_location: str) -> None:
    """`run` has scored the checkpoint as it is exported."""
    # Only now, because torch takes long to import.
    from sidedoor.local.checkpoints import Weights
    from sidedoor.local.standalone import save_adapter, save_merged

    updates = update_folders(run, name)
    if source := base_model(run, model_location, Sources()):
        location, revision = source.location, source.revision
    else:
        location, revision = str(run.require(run.inputs(f"evaluate {name}")["model"]) / "model"), None
    tables = run.folder("tables") / "tables"
    front = {"library_name": "peft" if as_adapter else "transformers", "tags": ["sidedoor", "unlearning"]}
    card = _CARD.format(
        front=yaml.safe_dump(front | ({"base_model": location} if revision else {})),
        title=checkpoint_name(*name.split("/")),
        version=__version__,
        base=f"{location} at commit {revision}" if revision else "a local model",
        trainings=", then ".join(run.as_job(folder).label for folder in updates),
        form=_ADAPTER if as_adapter else _MERGED,
        benchmark=read_csv(tables / "unlearning.csv").benchmark.iloc[0],
        seed=run.config["seed"],
        hardware=run.manifest(f"evaluate {name}").hardware,
        table=(tables / "main.md").read_text(encoding="utf-8"),
    )
    save = save_adapter if as_adapter else save_merged
    with atomic(destination.resolve()) as scratch:
        save(Weights.of(location, revision, updates), scratch)
        (scratch / "README.md").write_text(card, encoding="utf-8")
