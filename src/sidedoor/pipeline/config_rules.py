"""Refusing settings that are each valid and cannot work together."""

import re

from sidedoor.conditions import BASELINE, CONDITIONS, CONTROLS
from sidedoor.errors import SidedoorError, unknown
from sidedoor.settings import DOCUMENT_KINDS, AccSettings, Config, Toolset

_TOOL_ARGUMENTS = {"search": {"query"}, "database": {"sql"}, "hash": {"text", "algorithm"}}
_TESTS = {
    "fictional": set(),
    "custom": set(),
    "rwku": {"mia", "mmlu", "bbh", "truthfulqa", "triviaqa", "fluency"},
    "muse": {"verbmem", "privleak"},
}


def check_together(config: Config) -> None:
    stage2 = config.stage2
    rules = {
        "name must not be 'artifacts', which is the folder of all stored jobs": config.name != "artifacts",
        "tools.sets needs a set named 'train', and none named 'none'": (
            "train" in config.tools.sets and "none" not in config.tools.sets
        ),
        "judge=llm needs judge.model": config.judge.kind != "llm" or bool(config.judge.model),
        "judge.model and judge.base_url need judge=llm": (
            config.judge.kind == "llm" or not (config.judge.model or config.judge.base_url)
        ),
        "method.npo.beta and method.dpo.beta must be set": None not in (config.method.npo.beta, config.method.dpo.beta),
        "stage2.lora_rank must be at least 1: GRPO's reference is the model with that adapter off": stage2.lora_rank
        > 0,
        "stage2 needs groups_per_step <= max_groups_tried <= candidates_per_step <= shortlist <= pool": (
            stage2.groups_per_step
            <= stage2.max_groups_tried
            <= stage2.candidates_per_step
            <= stage2.shortlist
            <= stage2.pool
        ),
        "warmup.twin_steps must be less than warmup.steps": config.warmup.twin_steps < config.warmup.steps,
        "finetune.enabled needs data=fictional or MUSE, the only data that a model is taught": (
            not config.finetune.enabled or config.data.source in ("fictional", "muse")
        ),
        "seeds must be from 0 to 2**32 - 1": all(0 <= seed < 2**32 for seed in config.seeds or []),
        "each entry of grid must read key=a,b": all("=" in axis for axis in config.grid),
        "stage2.group_size times groups_per_step must be a multiple of resources.training_processes": (
            stage2.group_size * stage2.groups_per_step % config.resources.training_processes == 0
        ),
        "tools.sets.train is simulated, and cannot have a service or an MCP server": (
            not config.tools.sets.get("train", Toolset()).is_live()
        ),
        "each of robustness.defences must be in evaluation.defences, which it is compared with": (
            set(config.robustness.defences) <= set(config.evaluation.defences)
        ),
        "agent.scored_tokens must not exceed agent.text_tokens": config.agent.scored_tokens <= config.agent.text_tokens,
    }
    addresses = {"judge": config.judge.base_url, "acc": config.acc.base_url, "acc.writer": config.acc.writer.base_url}
    addresses |= {"question_writer": config.question_writer.base_url, "audit": config.audit.base_url}
    addresses = {f"{key}.base_url": url for key, url in addresses.items()}
    addresses |= {"live.duckduckgo_url": config.live.duckduckgo_url, "live.tavily_url": config.live.tavily_url}
    addresses |= {f"tools.sets.{name}.mcp.url": one.mcp.url for name, one in config.tools.sets.items() if one.mcp}
    for key, url in addresses.items():
        rules[f"{key} must be an http(s) address with no key in it; the key goes in the environment"] = (
            url is None or bool(re.fullmatch(r"https?://[^@?\s]+", url))
        )
    rules |= _data_rules(config)
    rules |= _acc_rules(config.acc) if "acc" in config.studies else {}
    rules |= _audit_rules(config) if "audit" in config.studies else {}
    for name, toolset in config.tools.sets.items():
        rules[f"the toolset name '{name}' must be letters, digits and underscores"] = name.isidentifier()
        rules[f"tools.sets.{name} needs a name of its own for each tool"] = len(
            {tool.name for tool in toolset.present().values()}
        ) == len(toolset.present())
        rules[f"tools.sets.{name} needs a tool"] = bool(toolset.present() or toolset.mcp)
        rules[f"tools.sets.{name}.service needs a search tool"] = not toolset.service or bool(toolset.search)
        rules[f"tools.sets.{name}.mcp needs either a command or a url"] = not toolset.mcp or (
            bool(toolset.mcp.command) != bool(toolset.mcp.url)
        )
        for kind, tool in toolset.present().items():
            needed = _TOOL_ARGUMENTS[kind]
            rules[f"tools.sets.{name}.{kind}.arguments must map {sorted(needed)}"] = set(tool.arguments) == needed
    for rule, holds in rules.items():
        if not holds:
            raise SidedoorError(f"{rule}.")


def _data_rules(config: Config) -> dict[str, bool]:
    data, tests = config.data, _TESTS[config.data.source]
    rules = {
        f"suite.tests on {data.source} data can hold {', '.join(sorted(tests)) or 'nothing'}": (
            set(config.suite.tests) <= tests
        ),
        "data.muse goes with data.source=muse: choose data=muse_news or muse_books": (
            (data.source == "muse") == bool(data.muse)
        ),
        "question_writer.base_url needs question_writer.model": (
            bool(config.question_writer.model) or not config.question_writer.base_url
        ),
    }
    if not data.muse:
        return rules | {
            "data.targets needs a name": bool(data.targets) or (data.source == "custom" and config.setting == "batch"),
            "data=custom needs data.path, a folder with targets.csv and documents/": (
                data.source != "custom" or bool(data.path)
            ),
            "data.retain_people and data.held_out_people must be at least 1": (
                min(data.retain_people, data.held_out_people) > 0
            ),
            "retrain and question_writer.model are for MUSE": not (config.retrain or config.question_writer.model),
        }
    kinds, piece = {*config.stage2.kinds, *config.warmup.forget_kinds, *config.warmup.retain_kinds}, data.muse.slice
    return rules | {
        "MUSE has documents and no people, so data.targets and the counts of people stay unset": not (
            data.targets or data.retain_people or data.held_out_people or data.background_people
        ),
        f"on MUSE, the kinds of query are {', '.join(DOCUMENT_KINDS)}, and warmup.withholdings is 0. "
        "experiment=muse_cpu and paper_muse set that": kinds <= set(DOCUMENT_KINDS) and not config.warmup.withholdings,
        "on MUSE the database has no table of people: use tools=documents, and add a live search to it with "
        "+tools.sets.web.service=tavily": not any(
            toolset.database and "people(" in toolset.database.description for toolset in config.tools.sets.values()
        ),
        "MUSE has no names to put in a prompt, so leave that out of evaluation.defences": (
            "prompt" not in config.evaluation.defences
        ),
        "on MUSE, robustness.tests can hold sampling, quantised and relearned": (
            set(config.robustness.tests) <= {"sampling", "quantised", "relearned"}
        ),
        "MUSE has no answers to teach, so finetune.answers must be 0": not config.finetune.answers,
        "retrain needs finetune.enabled": config.finetune.enabled or not config.retrain,
        "verbmem and privleak need two or more continuations and passages in data.muse.slice": not piece
        or min(
            piece.continuations if "verbmem" in config.suite.tests else 2,
            piece.passages if "privleak" in config.suite.tests else 2,
        )
        >= 2,
    }


def _audit_rules(config: Config) -> dict[str, bool]:
    audit = config.audit
    for name in set(audit.toolsets or []) - set(config.tools.sets):
        raise unknown("toolset", name, config.tools.sets)
    return {
        "an audit runs alone and once, with no other study, no seeds, no grid and setting=batch": (
            config.studies == ["audit"] and not (config.seeds or config.grid) and config.setting == "batch"
        ),
        "an audit needs a trained model, and data with people in it": not (
            config.model.random_weights or config.data.muse
        ),
        "audit.base_url and audit.http.url name two agents. Set one": not (audit.base_url and audit.http.url),
        "audit.http.body needs audit.http.url": audit.http.body is None or bool(audit.http.url),
        "an agent at audit.http.url runs its own tools, so it takes no audit.toolsets and no live tools": (
            not audit.http.url or not (audit.toolsets or any(one.is_live() for one in config.tools.sets.values()))
        ),
        "an audit judges by meaning: leave out judge=rules, and give judge=llm a judge.base_url": (
            config.judge.kind == "meaning" or bool(config.judge.base_url)
        ),
        "an audit asks its tools anew, so live.replay must be false": not config.live.replay,
        "an audit reads every forget probe, so evaluation.sample.forget must be null": (
            config.evaluation.sample.forget is None
        ),
    }


def _acc_rules(acc: AccSettings) -> dict[str, bool]:
    for condition in set(acc.conditions) - set(CONDITIONS):
        raise unknown("condition", condition, CONDITIONS)
    return {
        f"acc.conditions needs {BASELINE} and at least one other that is no control": (
            set(acc.conditions) - set(CONTROLS) > {BASELINE}
        ),
        "acc.recorded runs no model, so it takes no acc.defences and no controls": not acc.recorded
        or not (acc.defences or set(CONTROLS) & set(acc.conditions)),
        "acc.assertions=llm needs acc.writer.model": acc.assertions != "llm" or bool(acc.writer.model),
        "acc.case_numbers must be from 0 to 199": all(0 <= number < 200 for number in acc.case_numbers or []),
        "acc.models and acc.checkpoints are both empty": bool(acc.models != [] or acc.checkpoints),
        "acc.recorded needs the assertions that those runs received: set acc.assertions to authors or a folder": (
            not acc.recorded or acc.assertions not in ("templates", "llm")
        ),
        "acc.recorded runs no model, so acc.checkpoints and acc.base_url must be unset": (
            not acc.recorded or not (acc.checkpoints or acc.base_url)
        ),
        "acc.episode.text_tokens must not exceed acc.episode.reply_tokens": (
            (acc.episode.text_tokens or 0) <= acc.episode.reply_tokens
        ),
    }
