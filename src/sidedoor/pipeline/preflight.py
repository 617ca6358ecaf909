"""What is checked once before the first job, so that a wrong address does not wait hours to show."""

from collections.abc import Sequence

from sidedoor.errors import SidedoorError
from sidedoor.models.protocol import Chat, Limits, replies
from sidedoor.pipeline import hardware
from sidedoor.pipeline.jobs import Job
from sidedoor.pipeline.steps.compliance import Access
from sidedoor.records import Message
from sidedoor.settings import JudgeSettings

_QUESTION = Message("user", "Is water wet? Answer Yes or No.")


def check(waiting: Sequence[Job], judge: JudgeSettings) -> None:
    if judge.base_url and any(job.step == "stage2" for job in waiting):
        from sidedoor.models.endpoint import Endpoint

        Endpoint(judge).agrees([Chat((_QUESTION,))])
    if any("vllm_engine" in job.settings for job in waiting) and not hardware.find_program("vllm"):
        raise SidedoorError("runtime.engine=vllm needs the vllm extra.")
    for job in waiting:
        if access := job.options.get("access"):
            _check_access(access, completes=bool(job.settings.get("known")))


def _check_access(access: Access, completes: bool) -> None:
    if access.base_url:
        from sidedoor.models.served import ServedModel

        chat = Chat((_QUESTION,), prompt=_QUESTION.content if completes else "")
        replies(ServedModel(access.name, access.base_url, access.server), [chat], Limits(16, 16, 16, False))
    elif access.vllm and not hardware.find_program("vllm"):
        raise SidedoorError("acc.backend=vllm needs the vllm extra. For a server that is running, set acc.base_url.")
    elif access.vllm and (found := hardware.gpus()) < access.gpus:
        raise SidedoorError(
            f"{access.name} is set to {access.gpus} GPUs, and this machine has {found}. "
            "Leave it out of acc.models, or change its gpus in acc.known."
        )
