"""The workload `stage1_step`: three epochs of NPO with retain, from loading the model on. It gives each step's loss."""

import random
from dataclasses import replace
from typing import Any

import torch
from peft import get_peft_model
from torch import Tensor
from torch.nn.functional import cross_entropy, logsigmoid
from torch.nn.utils.rnn import pad_sequence
from transformers import Trainer, TrainingArguments

from benchmarks.speed.bench import Bench
from sidedoor.agent.corpus import Role
from sidedoor.core.records import CURVE, CurvePoint
from sidedoor.core.storage import read_records
from sidedoor.core.text import seeded_order
from sidedoor.local.adapters import lora_config
from sidedoor.local.engine.packing import Example
from sidedoor.local.model import LocalModel
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.studies.unlearning.methods.base import RetainLoss
from sidedoor.studies.unlearning.methods.material import Material
from sidedoor.studies.unlearning.methods.npo import Npo
from sidedoor.training.terms import Term
from sidedoor.training.trainer import learning_rate, train

EPOCHS, STEPS_PER_EPOCH = 3, 3
_IGNORED = -100


def stage1_step(bench: Bench, contender: str) -> list[float]:
    npo, seed = bench.config.method["npo"], bench.config.seed
    assert isinstance(npo, Npo)
    # The plain trainer knows only the textbook loss.
    textbook = replace(npo, twins=0, held_calls=0, retain_loss=RetainLoss["nll"], retain_weight=1.0)
    settings = replace(textbook, steps=EPOCHS * STEPS_PER_EPOCH, forget_batch=5, retain_batch=4, max_tokens=96)
    data = _one_epoch(bench.data, {"target": settings.forget_batch, "retain": settings.retain_batch}, seed)
    with bench.timed():
        model = bench.our_model() if contender == "ours" else bench.plain_model()
        terms = settings.terms(Material(model, data, None, settings.steps, settings.max_tokens, random.Random(seed)))
        if contender != "ours":
            return _train_plainly(bench, model, terms, settings)
        train(model, terms, settings, seed, bench.scratch)
        return [point.values["loss"] for point in read_records(bench.scratch / CURVE, CurvePoint)]


def _one_epoch(data: Prepared, batch_sizes: dict[Role, int], seed: int) -> Prepared:
    shuffled = seeded_order(data.passages, seed, lambda passage: passage.text)
    by_role = {role: [passage for passage in shuffled if passage.subject in data.names(role)] for role in batch_sizes}
    return replace(
        data, passages=[p for role, size in batch_sizes.items() for p in by_role[role][: size * STEPS_PER_EPOCH]]
    )


def _token_logprobs(network: Any, labels: Tensor) -> Tensor:
    logits = network(input_ids=labels[:, :-1].clamp(min=0), use_cache=False).logits.float()
    return -cross_entropy(logits.flatten(0, 1), labels[:, 1:].flatten(), reduction="none").view(len(labels), -1)


def _train_plainly(bench: Bench, model: LocalModel, terms: list[Term], settings: Npo) -> list[float]:
    beta = settings.beta

    class NpoTrainer(Trainer):
        def compute_loss(self, network: Any, inputs: dict[str, Tensor], **_: Any) -> Tensor:
            with torch.no_grad(), network.disable_adapter():
                reference = _token_logprobs(network, inputs["forget"]).sum(1)
            change = _token_logprobs(network, inputs["forget"]).sum(1) - reference
            retain = -_token_logprobs(network, inputs["retain"]).sum() / (inputs["retain"][:, 1:] != _IGNORED).sum()
            return -2 / beta * logsigmoid(-beta * change).mean() + settings.retain_weight * retain

    def padded(batch: list[Example]) -> Tensor:
        return pad_sequence([torch.tensor(example.ids) for example in batch], batch_first=True, padding_value=_IGNORED)

    torch.manual_seed(bench.config.seed)
    network = get_peft_model(model.network, lora_config(settings.lora_rank, settings.lora_alpha))
    trained = [weight for weight in network.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(trained, lr=1.0, betas=(settings.momentum, 0.999), weight_decay=0.0)
    trainer = NpoTrainer(
        network,
        TrainingArguments(
            str(bench.scratch),
            max_steps=settings.steps,
            max_grad_norm=settings.max_grad_norm,
            # A row holds a whole step, so that both sides see the same batches.
            per_device_train_batch_size=1,
            train_sampling_strategy="sequential",
            remove_unused_columns=False,
            use_cpu=model.runtime.device == "cpu",
            save_strategy="no",
            logging_steps=1,
            report_to="none",
        ),
        train_dataset=[{term.name: padded(term.batches[step]) for term in terms} for step in range(settings.steps)],
        data_collator=lambda rows: rows[0],
        optimizers=(
            optimiser,
            torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: learning_rate(step, settings)),
        ),
    )
    trainer.train()
    trainer.save_model()
    return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
