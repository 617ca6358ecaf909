"""A model that a job only talks to: behind an address, in a vLLM server of its own, or on the local engine."""

from dataclasses import dataclass, replace
from typing import Any

from sidedoor.core.records import Message
from sidedoor.local.footprint import Demand, with_server
from sidedoor.local.settings import Runtime, VllmSettings
from sidedoor.local.shapes import known_shape
from sidedoor.local.sources import Sources
from sidedoor.models.call_formats.native import Native
from sidedoor.models.protocol import Chat, Limits, Model, replies
from sidedoor.models.settings import ServerSettings, WriterSettings
from sidedoor.studies.checkpoints import ModelSpec, vllm_check
from sidedoor.studies.jobs import Check, Job, Workspace
from sidedoor.studies.study import Planning

_FILLS_THE_CACHE = Demand(cached_tokens=10**9)
GREETING = Message("user", "Is water wet? Answer Yes or No.")


@dataclass(frozen=True)
class Access:
    """One of `base_url`, `vllm` and `local` is set. With `own_prompt`, a server is sent prompts and not chats."""

    name: str
    server: ServerSettings
    base_url: str | None = None
    vllm: VllmSettings | None = None
    vllm_gpus: int = 1
    local: ModelSpec | None = None
    own_prompt: bool = False

    def used_by(self, job: Job, planning: Planning) -> Job:
        """The job, given this model. Its step takes the option `access`."""
        job = replace(job, options={**job.options, "access": self})
        identity: dict[str, Any]
        if self.local:
            identity = self.local.identity
            job = replace(job, work="inference", gpus=self.local.gpus, footprint=self.local.footprint(_FILLS_THE_CACHE))
        elif self.vllm:
            identity = {"name": self.name, "vllm": self.vllm.arguments}
            check = vllm_check("acc.backend=vllm needs the vllm extra. For a server that is running, set acc.base_url.")
            shape = known_shape(self.name)
            footprint = with_server(0.0, shape, self.vllm, self.vllm_gpus) if shape else None
            job = replace(job, work="inference", gpus=self.vllm_gpus, footprint=footprint, checks=(check,))
        else:
            identity = {"name": self.name, "base_url": self.base_url, "pin": planning.pin()}
            job = replace(job, work="waiting", checks=(Check("server", f"{__name__}:greet", {"access": self}),))
        return replace(job, identity={**job.identity, "model": identity})

    def open(self, work: Workspace) -> Model:
        # Each of these takes long to import, and a job needs only one.
        if self.local:
            from sidedoor.studies.loading import load

            return load(work, self.local)
        return self.served()

    def served(self) -> Model:
        from sidedoor.models.endpoints.served import ServedModel

        assert self.base_url
        return ServedModel(self.name, self.base_url, self.server)


def _writer_access(writer: WriterSettings, runtime: Runtime, sources: Sources) -> Access:
    assert writer.model
    access = Access(writer.model, replace(writer.server, api_key_env=writer.api_key_env), writer.base_url)
    if writer.base_url:
        return access
    return replace(access, local=ModelSpec(sources.model(writer.model, None), runtime, Native()))


def with_writer(job: Job, writer: WriterSettings, runtime: Runtime, planning: Planning) -> Job:
    """The job, given a model that writes text for it. Its step takes the options `writer` and `access`."""
    identity = {"writer": {"name": writer.model, "tries": writer.tries, "reply_tokens": writer.reply_tokens}}
    job = replace(job, options={**job.options, "writer": writer}, identity=job.identity | identity)
    return _writer_access(writer, runtime, planning.sources).used_by(job, planning)


def greet(access: Access) -> None:
    chat = Chat((GREETING,), prompt=GREETING.content if access.own_prompt else "")
    replies(access.served(), [chat], Limits(16, 16, 16, overflow_is_error=False))
