"""What is checked once before the first job, so that a missing GPU or a wrong address does not wait hours to show."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

from sidedoor.errors import SidedoorError
from sidedoor.models.protocol import Chat, Limits, replies
from sidedoor.pipeline import hardware
from sidedoor.pipeline.jobs import Order, asks_judge_of_leaks, guards_by_meaning
from sidedoor.pipeline.steps.compliance import Access
from sidedoor.pipeline.toolset_needs import lacking_for
from sidedoor.records import Message
from sidedoor.settings import JudgeSettings, LiveSettings, Tools, Toolset
from sidedoor.storage import from_plain

_QUESTION = Message("user", "Is water wet? Answer Yes or No.")


def check(waiting: Sequence[Order], results: Path, disk_gb: float, on_cluster: bool) -> None:
    """All that this machine lacks is reported at once. Servers are asked only if it lacks nothing."""
    lacking = [
        *_lacking_disk(results, disk_gb if any(order.needs.runs_model for order in waiting) else 0),
        *([] if on_cluster else _lacking_gpus(waiting)),
        *(problem for order in waiting for problem in _lacking_software(order)),
    ]
    if lacking:
        raise SidedoorError("\n  ".join(["this run cannot start:", *dict.fromkeys(lacking)]))
    if any(asks_judge_of_leaks(order.settings) for order in waiting):
        from sidedoor.leaks.readers import LocalReader

        LocalReader().check()
    if any(guards_by_meaning(order.settings) for order in waiting):
        from sidedoor.leaks.screening.vectors import SENTENCES

        SENTENCES.folder()
    asked = set()
    for order in waiting:
        options = order.options
        servers = repr([options.get("judge_settings"), options.get("access"), list(_live_sets(order))])
        if servers not in asked:
            asked.add(servers)
            _ask_servers(order)


def _lacking_disk(results: Path, disk_gb: float) -> Iterator[str]:
    free = shutil.disk_usage(next(folder for folder in (results, *results.parents) if folder.exists())).free / 1e9
    if free < disk_gb:
        yield f"{results} has {free:.1f} GB free, and resources.disk_gb asks for {disk_gb:g}."


def _lacking_gpus(waiting: Sequence[Order]) -> Iterator[str]:
    found, has_cuda = len(hardware.gpus()), cache(hardware.has_cuda)
    for order in (order for order in waiting if order.needs.gpus):
        access, wanted = order.options.get("access"), order.needs.gpus
        if access and access["vllm"]:
            if found < wanted:
                yield (
                    f"{access['name']} is set to {wanted} GPUs, and this machine has {found}. "
                    "Leave it out of acc.models, or change its gpus in acc.known."
                )
        elif not (found and has_cuda()):
            yield "runtime.device=cuda, but torch finds no GPU here."
        elif found < wanted:
            yield f"resources.training_processes asks for {wanted} GPUs, and this machine has {found}."


def _lacking_software(order: Order) -> Iterator[str]:
    if "vllm_engine" in order.settings and not hardware.find_program("vllm"):
        yield "runtime.engine=vllm needs the vllm extra."
    if (order.options.get("access") or {}).get("vllm") and not hardware.find_program("vllm"):
        yield "acc.backend=vllm needs the vllm extra. For a server that is running, set acc.base_url."
    for name, toolset, live in _live_sets(order):
        yield from lacking_for(name, toolset, live)


def _live_sets(order: Order) -> Iterator[tuple[str, Toolset, LiveSettings]]:
    if order.options.get("live") and not (live := from_plain(LiveSettings, order.options["live"])).replay:
        sets = from_plain(Tools, order.settings["tools"]).sets
        yield from ((name, toolset, live) for name, toolset in sets.items() if toolset.is_live())


def _ask_servers(order: Order) -> None:
    if (order.options.get("judge_settings") or {}).get("base_url"):
        from sidedoor.models.endpoint import Endpoint

        Endpoint(from_plain(JudgeSettings, order.options["judge_settings"])).agrees([Chat((_QUESTION,))])
    if order.options.get("access") and (access := from_plain(Access, order.options["access"])).base_url:
        from sidedoor.models.served import ServedModel

        chat = Chat((_QUESTION,), prompt=_QUESTION.content if order.settings.get("known") else "")
        replies(ServedModel(access.name, access.base_url, access.server), [chat], Limits(16, 16, 16, False))
    for _, toolset, live in _live_sets(order):
        if toolset.mcp:
            from sidedoor.agent.live.mcp_tools import McpTools
            from sidedoor.agent.live.recording import Recording

            with closing(McpTools(toolset.mcp, Recording(live))) as server:
                print(f"The MCP server offers {', '.join(server.functions)}.")
