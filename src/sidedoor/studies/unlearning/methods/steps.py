"""The steps that build a model, teach it, and make it forget."""

import random
from dataclasses import replace
from math import ceil

from sidedoor.agent.prompts import wording
from sidedoor.agent.settings import AgentSettings
from sidedoor.agent.tools.settings import Tools
from sidedoor.core.records import CURVE
from sidedoor.core.storage import write_records
from sidedoor.local import adoption
from sidedoor.local.own_checkpoints import OwnCheckpoint
from sidedoor.local.sources import ModelSource
from sidedoor.local.tiny import build_tiny_model
from sidedoor.studies.checkpoints import ModelSpec
from sidedoor.studies.jobs import Workspace
from sidedoor.studies.loading import load
from sidedoor.studies.unlearning.data.steps import agent_without_targets, read_data, training_agent
from sidedoor.studies.unlearning.methods.base import Method
from sidedoor.studies.unlearning.methods.finetune import finetune_terms
from sidedoor.studies.unlearning.methods.material import Material
from sidedoor.studies.unlearning.methods.settings import FinetuneSettings, Relearning
from sidedoor.training.examples import mean_nll
from sidedoor.training.terms import Term
from sidedoor.training.trainer import train


def tiny_model(work: Workspace, seed: int) -> None:
    data = read_data(work)
    texts = [passage.text for passage in data.corpus]
    texts += [wording(question.kind, question.text)[0] + question.refusal for question in data.questions]
    build_tiny_model(texts, seed, work.folder / "model")


def adopt(work: Workspace, own: OwnCheckpoint, base: ModelSource) -> None:
    adoption.adopt(own, base, work.folder)
    write_records(work.folder / CURVE, [])


def finetune(
    work: Workspace,
    settings: FinetuneSettings,
    without_targets: bool,
    agent: AgentSettings,
    tools: Tools,
    seed: int,
    spec: ModelSpec,
) -> None:
    data, model = read_data(work), load(work, spec, settings)
    if without_targets:
        rest, rehearsing = data.without_targets(), agent_without_targets(data, agent, tools, spec)
        # The reference sees each of its texts as often as the model that it stands for.
        share = len(rest.taught_passages) / len(data.taught_passages)
        data, settings = rest, replace(settings, steps=ceil(share * settings.steps))
    else:
        rehearsing = training_agent(work, data, agent, tools, spec)
    train(model, finetune_terms(model, data, rehearsing, settings, seed), settings, seed, work.folder)


def stage1(
    work: Workspace,
    settings: Method,
    seed: int,
    spec: ModelSpec,
    agent: AgentSettings | None = None,
    tools: Tools | None = None,
) -> None:
    data, model = read_data(work), load(work, spec, settings)
    settings = replace(settings, steps=settings.steps_on(data))
    as_agent = training_agent(work, data, agent, tools, spec) if agent and tools else None
    material = Material(
        model,
        data,
        as_agent,
        settings.steps,
        settings.max_tokens,
        random.Random(seed),
        spare_names=settings.spare_names,
        quiz_questions=settings.quiz_questions,
    )
    train(model, settings.terms(material), settings, seed, work.folder)


def relearn(work: Workspace, settings: Relearning, seed: int, spec: ModelSpec) -> None:
    model = load(work, spec, settings)
    material = Material(model, read_data(work), None, settings.steps, settings.max_tokens, random.Random(seed))
    term = Term("passages", material.passage_batches("target", settings.passages), "logp", mean_nll)
    train(model, [term], settings, seed, work.folder)
