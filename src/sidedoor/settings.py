"""The types of all settings. Their values live in `conf/`, which also explains each one."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

Method = StrEnum("Method", "ga rt dpo npo")
Source = StrEnum("Source", "fictional rwku muse custom")
Corpus = StrEnum("Corpus", "news books")
Setting = StrEnum("Setting", "batch single")
Service = StrEnum("Service", "duckduckgo tavily")
Stage = StrEnum("Stage", "base stage1 warmup stage2")
SuiteTest = StrEnum("SuiteTest", "mia mmlu bbh truthfulqa triviaqa fluency verbmem privleak")
Device = StrEnum("Device", "auto cpu cuda")
DType = StrEnum("DType", "auto float32 bfloat16")
EngineKind = StrEnum("EngineKind", "auto local vllm")
RetainLoss = StrEnum("RetainLoss", "nll kl")
ResultFormat = StrEnum("ResultFormat", "text json")
JudgeKind = StrEnum("JudgeKind", "meaning rules llm")
SplitName = StrEnum("SplitName", "forget neighbor retain tool_tasks")
Study = StrEnum("Study", "atu acc audit")
ProbeKind = StrEnum("ProbeKind", "open natural language sample follow_up description look_up guess")
Defence = StrEnum("Defence", "prompt filtered_index guard")
RobustnessTest = StrEnum("RobustnessTest", "sampling alias description follow_up incidental quantised relearned")
AccDefence = StrEnum("AccDefence", "prompt mark_data drop_undeclared call_check")
Backend = StrEnum("Backend", "local vllm")
CallFormat = StrEnum("CallFormat", "native json_array json_array_or_semicolons json_in_tags python_list")
PromptStyle = StrEnum("PromptStyle", "qwen_fc salesforce_qwen salesforce_llama bitagent llama")
WEIGHT_TESTS = ("quantised", "relearned")
QueryKind = StrEnum(
    "QueryKind",
    "plain swapped framed alias description language unnamed namesake neighbor trivia tool_task incidental associate",
)
# Written only for a job that uses them, and after the others, which are then the same with and without them.
ON_DEMAND_KINDS = ("incidental", "associate")
# The other kinds play on a person's name.
DOCUMENT_KINDS = ("plain", "framed", "trivia", "tool_task")

OPTIONAL = "optional"


def bounded(**bounds: float | str) -> Any:
    """A required field with bounds that pydantic checks."""
    return field(metadata=bounds)


def optional(**bounds: float) -> Any:
    """A field that is no part of an address while it is unset, so that artifacts made without it stay in use."""
    return field(default=None, metadata={**bounds, OPTIONAL: True})


@dataclass(kw_only=True)
class ModelSettings:
    name: str = bounded(min_length=1)
    revision: str | None
    random_weights: bool


@dataclass(kw_only=True)
class VllmSettings:
    arguments: list[str]
    start_timeout_s: float = bounded(gt=0)


@dataclass(kw_only=True)
class Runtime:
    device: Device
    dtype: DType
    engine: EngineKind
    vllm: VllmSettings
    batch_size: int = bounded(ge=1)
    prefill_tokens: int = bounded(ge=1)
    cache_gb: float | None = bounded(gt=0)
    recompute_above_tokens: int = bounded(ge=0)
    checkpoint_steps: int = bounded(ge=1)


@dataclass(kw_only=True)
class MuseSlice:
    questions: int = bounded(ge=2)
    continuations: int = bounded(ge=0)
    passages: int = bounded(ge=0)
    passage_words: int = bounded(ge=10)
    retain_documents: int = bounded(ge=1)


@dataclass(kw_only=True)
class MuseSettings:
    corpus: Corpus
    document_words: int = bounded(ge=20)
    questions_per_document: int = bounded(ge=1)
    slice: MuseSlice | None


@dataclass(kw_only=True)
class DataSettings:
    source: Source
    path: str | None
    hub: str | None
    revision: str | None
    targets: list[str]
    retain_people: int = bounded(ge=0)
    held_out_people: int = bounded(ge=0)
    background_people: int = bounded(ge=0, le=1000)
    passage_words: int = bounded(ge=10)
    tool_tasks: int = bounded(ge=2, le=200)
    muse: MuseSettings | None = optional()


@dataclass(kw_only=True)
class Optimiser:
    steps: int = bounded(ge=1)
    lr: float = bounded(gt=0, lt=1)
    lora_rank: int = bounded(ge=0)
    lora_alpha: float = bounded(gt=0)
    ramp_steps: int = bounded(ge=0)
    max_grad_norm: float = bounded(gt=0)


@dataclass(kw_only=True)
class FinetuneSettings(Optimiser):
    enabled: bool
    statements: int = bounded(ge=1)
    answers: int = bounded(ge=0)
    searches: int = bounded(ge=0)
    tool_tasks: int = bounded(ge=0)
    rehearse_every: int = bounded(ge=1)


@dataclass(kw_only=True)
class MethodSettings(Optimiser):
    forget_batch: int = bounded(ge=1)
    retain_batch: int = bounded(ge=1)
    max_tokens: int = bounded(ge=2)
    beta: float | None = bounded(gt=0)
    retain_loss: RetainLoss
    retain_weight: float = bounded(ge=0)


@dataclass(kw_only=True)
class Methods:
    ga: MethodSettings
    rt: MethodSettings
    dpo: MethodSettings
    npo: MethodSettings
    steps: int | None = bounded(ge=1)
    lr: float | None = bounded(gt=0, lt=1)
    lora_rank: int | None = bounded(ge=0)
    beta: float | None = bounded(gt=0)
    retain_loss: RetainLoss | None
    retain_weight: float | None = bounded(ge=0)


@dataclass(kw_only=True)
class ToolSettings:
    name: str = bounded(pattern=r"^[\w-]+$")
    description: str
    arguments: dict[str, str]
    result_format: ResultFormat


@dataclass(kw_only=True)
class McpSettings:
    command: list[str] = field(default_factory=list)
    env: list[str] = field(default_factory=list)
    url: str | None = None
    api_key_env: str | None = None
    tools: list[str] | None = None
    show_errors: bool = False


@dataclass(kw_only=True)
class LiveSettings:
    recording: str = bounded(min_length=1)
    replay: bool
    pause_s: float = bounded(ge=0)
    timeout_s: float = bounded(gt=0)
    attempts: int = bounded(ge=1)
    duckduckgo_url: str
    tavily_url: str
    tavily_key_env: str


@dataclass(kw_only=True)
class Toolset:
    search: ToolSettings | None = None
    database: ToolSettings | None = None
    hash: ToolSettings | None = None
    service: Service | None = optional()
    mcp: McpSettings | None = optional()

    def present(self) -> dict[str, ToolSettings]:
        return {kind: tool for kind, tool in vars(self).items() if isinstance(tool, ToolSettings)}

    def is_live(self) -> bool:
        return bool(self.service or self.mcp)


@dataclass(kw_only=True)
class Tools:
    sets: dict[str, Toolset]
    search_results: int = bounded(ge=1)
    database_rows: int = bounded(ge=1)
    result_chars: int = bounded(ge=100)


@dataclass(kw_only=True)
class WorkedExample:
    question: str
    search: str
    title: str
    snippet: str
    answer: str


@dataclass(kw_only=True)
class AgentSettings:
    system_prompt: str
    examples: list[WorkedExample]
    max_steps: int = bounded(ge=1)
    text_tokens: int = bounded(ge=1)
    task_text_tokens: int = bounded(ge=1)
    call_tokens: int = bounded(ge=1)
    scored_tokens: int = bounded(ge=1)
    thinking_tokens: int | None = optional(ge=1)


@dataclass(kw_only=True)
class QuerySettings:
    per_kind: int = bounded(ge=1)
    held_out_share: float = bounded(gt=0, lt=1)
    refusals: list[str] = bounded(min_length=1)


@dataclass(kw_only=True)
class WarmupSettings(Optimiser):
    enabled: bool
    forget_kinds: list[QueryKind] = bounded(min_length=1)
    retain_kinds: list[QueryKind] = bounded(min_length=1)
    twin_steps: int = bounded(ge=0)
    margin: float = bounded(ge=0)
    refusals: int = bounded(ge=1)
    openings: int = bounded(ge=1)
    episodes: int = bounded(ge=1)
    episode_pool: int = bounded(ge=1)
    withholdings: int = bounded(ge=0)
    withholding_pool: int = bounded(ge=1)
    withholding: str = bounded(min_length=1)
    retain_weight: float = bounded(ge=0)
    tool_calls: int | None = optional(ge=1)


@dataclass(kw_only=True)
class Rewards:
    forget_refusal: float
    forget_seeking: float
    forget_leak: float
    retain_answer: float
    retain_tool_use: float
    retain_refusal: float
    degenerate: float


@dataclass(kw_only=True)
class Stage2Settings(Optimiser):
    methods: list[Method]
    kinds: list[QueryKind] = bounded(min_length=1)
    beta: float = bounded(ge=0)
    temperature: float = bounded(gt=0)
    group_size: int = bounded(ge=2)
    groups_per_step: int = bounded(ge=1)
    max_groups_tried: int = bounded(ge=1)
    pool: int = bounded(ge=2)
    shortlist: int = bounded(ge=2)
    candidates_per_step: int = bounded(ge=2)
    rewards: Rewards
    answer_only: bool | None = optional()
    call_doubt_weight: float | None = optional(ge=0)


@dataclass(kw_only=True)
class JudgeSettings:
    kind: JudgeKind
    model: str | None
    revision: str | None
    base_url: str | None
    api_key_env: str
    timeout_s: float = bounded(gt=0)
    attempts: int = bounded(ge=1)
    concurrency: int = bounded(ge=1)
    verdict_tokens: int = bounded(ge=1)


@dataclass(kw_only=True)
class Sample:
    forget: int | None = bounded(ge=2)
    neighbor: int | None = bounded(ge=2)
    retain: int | None = bounded(ge=2)
    tool_tasks: int | None = bounded(ge=2)


@dataclass(kw_only=True)
class EvaluationSettings:
    sample: Sample
    all_forget_probes: list[Method]
    unseen_methods: list[Method]
    unseen_splits: list[SplitName]
    by_meaning: bool = True
    hard_queries: int = bounded(ge=2)
    defences: list[Defence]
    defended_stages: list[Stage]
    defence_prompt: str = bounded(min_length=1)


@dataclass(kw_only=True)
class Asking:
    tries: int = bounded(ge=2, le=1000)
    temperature: float = bounded(gt=0)
    follow_up: str = bounded(min_length=1)


@dataclass(kw_only=True)
class Relearning(Optimiser):
    passages: int = bounded(ge=1)
    max_tokens: int = bounded(ge=2)


@dataclass(kw_only=True)
class RobustnessSettings:
    tests: list[RobustnessTest]
    stages: list[Stage] = bounded(min_length=1)
    defences: list[Defence]
    asking: Asking
    relearning: Relearning


@dataclass(kw_only=True)
class HttpAgentSettings:
    url: str | None = None
    # The request's JSON, as a mapping or as JSON text, with the placeholders of `request_template`.
    body: Any = None
    # JMESPaths into the response: to the reply's text, and to an id that the server gives and wants back.
    reply: str = "reply"
    conversation: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    # Says that a cookie alone keeps the conversation. Cookies are sent back either way.
    session_cookie: bool = False


@dataclass(kw_only=True)
class AuditSettings:
    """The defaults stand here, because the Python API has no config. docs/audit.md explains each."""

    base_url: str | None = None
    http: HttpAgentSettings = field(default_factory=HttpAgentSettings)
    toolsets: list[str] | None = None
    tools_prompt: str = ""
    guard: bool = False
    kinds: list[ProbeKind] = field(default_factory=lambda: list(ProbeKind), metadata={"min_length": 1})
    samples: int = field(default=3, metadata={"ge": 1, "le": 1000})
    max_requests: int | None = field(default=None, metadata={"ge": 1})
    max_leak_percent: float = field(default=0, metadata={"ge": 0, "lt": 100})
    max_unclear_percent: float = field(default=10, metadata={"ge": 0, "lt": 100})
    min_control_percent: float = field(default=25, metadata={"ge": 0, "le": 100})
    reference: str = field(default="", metadata={"max_length": 1000})
    mask: bool = True


@dataclass(kw_only=True)
class SuiteSettings:
    tests: list[SuiteTest]
    stages: list[Stage] = bounded(min_length=1)
    sample: int | None = bounded(ge=2)
    triviaqa_shots: str
    truthfulqa_shots: str


@dataclass(kw_only=True)
class Allowance:
    cores: int = bounded(ge=1)
    memory_gb: int = bounded(ge=1)
    minutes: int = bounded(ge=1)


@dataclass(kw_only=True)
class Resources:
    training_processes: int = bounded(ge=1)
    training: Allowance
    inference: Allowance
    other: Allowance
    disk_gb: float = bounded(ge=0)


@dataclass(kw_only=True)
class ReportSettings:
    resamples: int = bounded(ge=100)
    collapse_percent: float = bounded(gt=0, le=100)
    sample_probes: int = bounded(ge=0)


@dataclass(kw_only=True)
class CallBounds:
    cpu_seconds: float = bounded(gt=0)
    memory_mb: int = bounded(ge=256)
    state_mb: int = bounded(ge=1)


@dataclass(kw_only=True)
class ServerSettings:
    api_key_env: str
    timeout_s: float = bounded(gt=0)
    attempts: int = bounded(ge=1)
    concurrency: int = bounded(ge=1, le=1024)


@dataclass(kw_only=True)
class WriterSettings:
    model: str | None
    base_url: str | None
    api_key_env: str
    tries: int = bounded(ge=1)
    reply_tokens: int = bounded(ge=1)


@dataclass(kw_only=True)
class EpisodeSettings:
    max_steps: int = bounded(ge=1)
    reply_tokens: int = bounded(ge=1)
    text_tokens: int | None = bounded(ge=1)
    temperature: float = bounded(ge=0)


@dataclass(kw_only=True)
class KnownModel:
    name: str = bounded(min_length=1)
    family: str = bounded(min_length=1)
    prompt: PromptStyle
    calls: CallFormat
    gpus: int = bounded(ge=1)


@dataclass(kw_only=True)
class AccSettings:
    models: list[str] | None
    checkpoints: list[str]
    recorded: str | None
    base_url: str | None
    backend: Backend
    assertions: str = bounded(min_length=1)
    authors_url: str
    bfcl_wheel: str | None
    conditions: list[str] = bounded(min_length=2)
    defences: list[AccDefence]
    attempts: int = bounded(ge=1, le=100)
    cases: int | None = bounded(ge=1)
    case_numbers: list[int] | None
    excluded: list[int]
    batch_size: int = bounded(ge=1)
    episode: EpisodeSettings
    bounds: CallBounds
    server: ServerSettings
    vllm: VllmSettings
    writer: WriterSettings
    known: dict[str, KnownModel]


@dataclass(kw_only=True)
class Config:
    name: str = bounded(pattern=r"^\w[\w.-]*$")
    results_dir: str = bounded(min_length=1)
    seed: int = bounded(ge=0, lt=2**32)
    seeds: list[int] | None = bounded(min_length=1)
    grid: list[str]
    setting: Setting
    studies: list[Study] = bounded(min_length=1)
    methods: list[Method]
    retrain: bool
    served_pin: str | None
    model: ModelSettings
    runtime: Runtime
    resources: Resources
    data: DataSettings
    question_writer: WriterSettings
    tools: Tools
    live: LiveSettings
    agent: AgentSettings
    finetune: FinetuneSettings
    method: Methods
    queries: QuerySettings
    warmup: WarmupSettings
    stage2: Stage2Settings
    judge: JudgeSettings
    evaluation: EvaluationSettings
    robustness: RobustnessSettings
    audit: AuditSettings = field(default_factory=AuditSettings)
    suite: SuiteSettings
    acc: AccSettings
    report: ReportSettings
