"""A finished run's checkpoint as a folder that plain transformers loads, with a card of its measured results."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from sidedoor import __version__
from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import atomic
from sidedoor.local.sources import Sources
from sidedoor.studies.finished import FinishedRun

_CARD = """---
{front}---

# {export.title}

Made with sidedoor {version} from {base}, by {trainings}. {export.about} {form}

## Measured results

This model is the row "{export.title}". It was measured on {export.benchmark} data with seed {seed}, in float32 on \
{hardware}.

{export.tables}
## Limits

{limits}
- In a 16-bit type the model rounds differently, and some replies change. Test it in the type that you serve.
- Another row's defence is no part of these weights.
- The base model's licence applies.
"""
_MERGED = "The weights are in float32, because a 16-bit type would round part of the update away."
_ADAPTER = "It is a LoRA adapter. Load its base in float32: merging it into 16-bit weights would round part of it away."


@dataclass(frozen=True)
class Export:
    """A checkpoint, and what its card says. `job` is the label of the job that measured it."""

    run: FinishedRun
    name: str
    job: str
    title: str
    tag: str
    about: str
    benchmark: str
    tables: str
    limits: tuple[str, ...]

    def check(self, as_adapter: bool) -> None:
        """Raises unless the checkpoint is whole, and can be saved in that form."""
        self.run.require_unchanged()
        trains_all_weights = any((folder / "weights").exists() for folder in self.run.update_folders(self.job))
        if as_adapter and trains_all_weights:
            raise SidedoorError(f"{self.name} was trained on all weights, so it is no adapter. Leave out --adapter.")

    @property
    def was_scored_as_exported(self) -> bool:
        """An export is in float32. Only our own engine in that type gives the replies that plain transformers will."""
        settings = self.run.manifest(self.job).settings
        return settings["model"]["dtype"] == "float32" and "vllm_engine" not in settings

    def save(self, as_adapter: bool, destination: Path, model_location: str) -> None:
        # Only now, because torch takes long to import.
        from sidedoor.local.checkpoints import Weights
        from sidedoor.local.standalone import save_adapter, save_merged

        run, updates = self.run, self.run.update_folders(self.job)
        if source := run.base_model(self.job, model_location, Sources()):
            location, revision = source.location, source.revision
        else:
            location, revision = str(run.require(run.inputs(self.job)["model"]) / "model"), None
        front = {"library_name": "peft" if as_adapter else "transformers", "tags": ["sidedoor", self.tag]}
        card = _CARD.format(
            export=self,
            front=yaml.safe_dump(front | ({"base_model": location} if revision else {})),
            version=__version__,
            base=f"{location} at commit {revision}" if revision else "a local model",
            trainings=", then ".join(run.as_job(folder).label for folder in updates),
            form=_ADAPTER if as_adapter else _MERGED,
            seed=run.config["seed"],
            hardware=run.manifest(self.job).hardware,
            limits="\n".join(f"- {limit}" for limit in self.limits),
        )
        save = save_adapter if as_adapter else save_merged
        with atomic(destination.resolve()) as scratch:
            save(Weights.of(location, revision, updates), scratch)
            (scratch / "README.md").write_text(card, encoding="utf-8")
