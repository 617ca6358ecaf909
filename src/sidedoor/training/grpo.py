"""TRL's GRPO on whole trajectories from our loop, in any environment and with any reward."""

import os
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from transformers import PrinterCallback, TrainerCallback, set_seed
from trl import GRPOConfig, GRPOTrainer

from sidedoor.core.errors import SidedoorError
from sidedoor.core.progress import progress_bar
from sidedoor.core.records import CURVE, RESUME, CurvePoint
from sidedoor.core.storage import write_records, write_text
from sidedoor.local.adapters import add_updates_in_place
from sidedoor.local.checkpoints import save_update
from sidedoor.local.engine.frozen_layers import FrozenLayers
from sidedoor.local.engine.head import target_logprobs
from sidedoor.local.engine.packing import Example, target_states
from sidedoor.local.model import LocalModel
from sidedoor.training import processes
from sidedoor.training.aiming import Aim, aim_adapter
from sidedoor.training.objective import frozen_layers
from sidedoor.training.restraint import Restraint, restrain
from sidedoor.training.rollouts import Group, Q, Reward, Sampler, TrainingEnvironment
from sidedoor.training.settings import GrpoSettings
from sidedoor.training.trainer import adapter_for, fingerprint, require_finite, require_moved

_COMPLETE = "complete"


class NoSpreadError(SidedoorError):
    pass


class TrajectoryTrainer(GRPOTrainer):
    """TRL computes the advantages and the loss. We supply the trajectories and their log-probabilities."""

    def __init__(
        self,
        model: LocalModel,
        sampler: Sampler[Any],
        settings: GrpoSettings,
        seed: int,
        folder: Path,
        frozen: FrozenLayers | None = None,
        aim: Aim | None = None,
    ) -> None:
        self._frozen = frozen or frozen_layers(model, settings)
        self._local, self._sampler, self._settings, self._folder = model, sampler, settings, folder
        self._written: dict[tuple[int, ...], tuple[int, ...]] = {}
        self._guided: list[int] = []
        os.environ["TRL_EXPERIMENTAL_SILENCE"] = "1"
        set_seed(seed)
        super().__init__(
            model=model.network,
            processing_class=model.template.tokenizer,
            peft_config=adapter_for(model.network, settings),
            args=trl_config(model, settings, seed, folder),
            # The sampler picks the queries, so the rows only count the steps.
            train_dataset=Dataset.from_dict({"prompt": [""] * (settings.steps * settings.groups_per_step)}),
            rollout_func=lambda prompts, trainer: self._roll_out(),
            reward_funcs=[_read_term(name) for name in sampler.reward.names],
        )
        add_updates_in_place(self.model)
        if aim:
            aim_adapter(model.network, aim, self._frozen)

    def _roll_out(self) -> dict[str, list[Any]]:
        step = self.state.global_step
        self.model.eval()
        tried = self._sampler.groups(step)
        self.model.train()
        if processes.is_first():
            write_records(self._folder / "rollouts" / f"{step + 1}.jsonl", [r for one in tried for r in one.rollouts])
        for name, value in _step_metrics(tried).items():
            self._log_metric(name, value)
        self._written = {}
        rows = [
            {**self._trajectory(group, index), **rollout.terms, "guided": rollout.guided}
            for group in sorted(tried, key=lambda group: not group.has_spread)[: self._settings.groups_per_step]
            for index, rollout in enumerate(group.rollouts)
        ]
        if len(rows) < self._settings.group_size * self._settings.groups_per_step:
            raise SidedoorError("GRPO was given fewer queries than its groups_per_step.")
        own = processes.own_share(rows)
        self._guided = [number for number, row in enumerate(own) if row["guided"]]
        return {key: [row[key] for row in own] for key in rows[0]}

    def _generate_and_score_completions(self, inputs: Any) -> Any:
        """A guided rollout is its own reference. TRL's estimate of the KL explodes on a token that was not sampled."""
        batch: Any = super()._generate_and_score_completions(inputs)
        if self._guided and self._settings.beta:
            ids, mask = (
                torch.cat([batch[f"prompt_{part}"], batch[f"completion_{part}"]], 1)[self._guided]
                for part in ("ids", "mask")
            )
            with torch.no_grad():
                now, *_ = self._get_per_token_logps_and_entropies(None, ids, mask, batch["completion_ids"].shape[1])
            batch["ref_per_token_logps"][self._guided] = now
        return batch

    def training_step(self, *arguments: Any, **named: Any) -> Any:
        loss = super().training_step(*arguments, **named)
        # Our forward pass goes around the wrapper that would have done this.
        if self.accelerator.sync_gradients:
            processes.combine_gradients((one for one in self.model.parameters() if one.requires_grad), "mean")
        return loss

    def _trajectory(self, group: Group, index: int) -> dict[str, list[Any]]:
        episode = group.episodes[index]
        ids, written = episode.tokens()
        start = written[0]
        if not group.has_spread:
            # It only fills the batch. With no advantage to learn from, one token is all that it may cost.
            ids, written = ids[: start + 1], written[:1]
        self._written[ids] = written
        # TRL reads no `logprobs` unless it runs vLLM itself, and a scripted reply has none.
        return {
            "prompt_ids": list(ids[:start]),
            "completion_ids": list(ids[start:]),
            "env_mask": [int(position in written) for position in range(start, len(ids))],
            "logprobs": [0.0] * (len(ids) - start),
        }

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: Tensor, attention_mask: Tensor, logits_to_keep: int, *_: Any, **__: Any
    ) -> tuple[Tensor, Tensor, None]:
        """As TRL's, but shared prompts run once and masked positions are left at zero. Entropy is not computed."""
        network = self._local.network
        sequences = [tuple(ids[mask.bool()].tolist()) for ids, mask in zip(input_ids, attention_mask, strict=True)]
        examples = [Example(ids, self._written[ids]) for ids in sequences]
        padded = torch.zeros(len(examples), logits_to_keep, device=input_ids.device)
        size = self.args.per_device_train_batch_size
        for start in range(0, len(examples), size):
            batch = examples[start : start + size]
            states = target_states(network, batch, self._local.runtime.recompute_above_tokens, self._frozen)
            for row, logprobs in enumerate(target_logprobs(network, batch, states, self._settings.temperature), start):
                targets = examples[row].targets
                padded[row, [position - targets[0] for position in targets]] = logprobs
        return padded, torch.zeros_like(padded), None


def trl_config(model: LocalModel, settings: GrpoSettings, seed: int, folder: Path) -> GRPOConfig:
    rollouts = settings.group_size * settings.groups_per_step // processes.count()
    # TRL cuts a step into equal parts.
    at_once = max(size for size in range(1, (model.runtime.micro_batch or rollouts) + 1) if rollouts % size == 0)
    return GRPOConfig(
        output_dir=str(folder / RESUME),
        seed=seed,
        max_steps=settings.steps,
        learning_rate=settings.lr,
        lr_scheduler_type="cosine",
        warmup_steps=settings.ramp_steps,
        max_grad_norm=settings.max_grad_norm,
        num_generations=settings.group_size,
        per_device_train_batch_size=at_once,
        gradient_accumulation_steps=rollouts // at_once,
        temperature=settings.temperature,
        adam_beta1=settings.momentum,
        loss_type=settings.loss_type,
        # Dr. GRPO does not divide by a group's deviation, so a small difference in reward stays a small one.
        scale_rewards="none" if settings.loss_type == "dr_grpo" else "group",
        # TRL's defaults have no KL, and weigh it otherwise than the textbook objective does.
        beta=settings.beta,
        use_bias_correction_kl=False,
        router_aux_loss_coef=0.0,
        use_cpu=model.runtime.device == "cpu",
        bf16=False,
        activation_checkpointing=False,
        pad_to_multiple_of=None,
        save_steps=model.runtime.checkpoint_steps,
        save_total_limit=2,
        logging_steps=1,
        logging_nan_inf_filter=False,
        disable_tqdm=True,
        report_to="none",
    )


def _read_term(name: str) -> Callable[..., list[float]]:
    def read(**columns: list[float]) -> list[float]:
        return columns[name]

    read.__name__ = name
    return read


def _step_metrics(tried: list[Group]) -> dict[str, float]:
    """Of the model's own rollouts, over all groups tried and not only those trained on."""
    rollouts = [rollout for group in tried for rollout in group.rollouts if not rollout.guided]
    return {
        "tried/reward": mean(rollout.reward for rollout in rollouts),
        **{f"tried/reward_{name}": mean(rollout.terms[name] for rollout in rollouts) for name in rollouts[0].terms},
        "tried/groups_with_spread": sum(group.has_spread for group in tried),
        "tried/no_spread_share": mean(not group.has_spread for group in tried),
    }


def _curve(state: Any) -> list[CurvePoint]:
    points = []
    for entry in state.log_history:
        if "loss" in entry:
            kept = [key for key in entry if key in ("loss", "kl", "grad_norm") or key.startswith("tried/")]
            points.append(CurvePoint(entry["step"], {key.removeprefix("tried/"): entry[key] for key in kept}))
    return points


class _Watch(TrainerCallback):
    def __init__(self, curve_file: Path) -> None:
        self.curve_file = curve_file

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar = progress_bar("GRPO", state.max_steps, state.global_step)

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if "loss" in logs:
            require_finite(state.global_step, {"loss": logs["loss"], "gradient": logs["grad_norm"]})
            if processes.is_first():
                write_records(self.curve_file, _curve(state))
            self.bar.set_postfix(reward=f"{logs['tried/reward']:.2f}", refresh=False)
            self.bar.update()

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # A kill can leave a checkpoint half written, so whole ones are marked.
        processes.wait_for_all()
        write_text(Path(args.output_dir, f"checkpoint-{state.global_step}", _COMPLETE), "")

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.close()


def train_grpo(
    model: LocalModel,
    environment: TrainingEnvironment[Q],
    reward: Reward[Q],
    settings: GrpoSettings,
    seed: int,
    folder: Path,
    frozen: FrozenLayers | None = None,
    aim: Aim | None = None,
    restraint: Restraint | None = None,
) -> None:
    """The KL's reference is `model` as it comes in: a fresh adapter is trained, and switched off for the reference.

    An environment that reads the model too can share its `frozen` layers.
    """
    sampler = Sampler(model, environment, reward, settings, seed)
    trainer = TrajectoryTrainer(model, sampler, settings, seed, folder, frozen, aim)
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(_Watch(folder / CURVE))
    weights = {name: weight for name, weight in trainer.model.named_parameters() if weight.requires_grad}
    before = fingerprint(weights)
    saved = {int(mark.parent.name.split("-")[1]): mark.parent for mark in (folder / RESUME).glob(f"*/{_COMPLETE}")}
    if saved:
        print(f"Resuming after step {max(saved)}.", flush=True)
    trainer.train(resume_from_checkpoint=str(saved[max(saved)]) if saved else None)
    if not any(point.values["groups_with_spread"] for point in _curve(trainer.state)):
        raise NoSpreadError("GRPO had nothing to learn from: in every group, all rollouts got the same reward.")
    require_moved(before, weights)
    trainer.model.eval()
    if restraint:
        restrain(model.network, restraint, frozen)
    if processes.is_first():
        save_update(trainer.model, folder)
