"""An estimate of a job's peak memory: of RAM on a CPU, and of one card's on a GPU.

The constants are fitted to measured peaks on a CPU. docs/measurements.md says how near they come.
"""

from dataclasses import dataclass

from sidedoor.local import hardware
from sidedoor.local.settings import Runtime, VllmSettings
from sidedoor.local.shapes import Shape

# Cores gain nothing from wider batches than this holds, and a container may allow less than the machine shows.
LARGEST_CPU_CACHE = 4e9
# A GPU may hold a judge too, and has yet to make room for the gradients.
LARGEST_GPU_CACHE = 8e9

# Python, torch and the libraries. On a GPU, CUDA's context and its allocator's slack.
_PROCESS = {"cpu": 0.7e9, "cuda": 2e9}
# A float32 weight with its gradient and Adam's two moments.
_BYTES_OF_A_TRAINED_WEIGHT = 16
# Rows of logits that are alive at once, in float32.
_LOGIT_ROWS = 1024
# On a CPU in bfloat16, attention's scores are kept for the backward pass.
_SCORE_BYTES_A_HEAD = 4400
# vLLM's own room for activations and graphs, and the least cache with which it is of use.
_VLLM_BYTES, _VLLM_TOKENS = 3e9, 16_384


@dataclass(frozen=True)
class Demand:
    """What a job does with its model. Generating and training take turns, so only the larger of the two counts.

    `cached_tokens` are all that it generates or reads to do so, and `step_tokens` those of one backward pass.
    `lora_rank` 0 trains all weights, and `lora_layers` None adapts all layers. `beside_gb` is held by other models.
    One that `weighs_options` has a copy of the head in float32.
    """

    cached_tokens: int = 0
    step_tokens: int = 0
    lora_rank: int = 0
    lora_layers: int | None = None
    beside_gb: float = 0.0
    weighs_options: bool = False


@dataclass(frozen=True)
class Footprint:
    """A vLLM server takes its `server_share` of the card besides `gb`, and needs `server_gb` within that."""

    gb: float
    server_gb: float = 0.0
    server_share: float = 0.0


def footprint_gb(shape: Shape, runtime: Runtime, demand: Demand) -> float:
    trains_all = demand.step_tokens > 0 and not demand.lora_rank
    size = 4 if trains_all or runtime.dtype == "float32" else 2
    cap = min(LARGEST_CPU_CACHE, hardware.ram_gb() * 1e9 / 3) if runtime.device == "cpu" else LARGEST_GPU_CACHE
    cache = min(demand.cached_tokens * _cached_bytes(shape, size), runtime.cache_gb * 1e9 if runtime.cache_gb else cap)
    training = _training_bytes(shape, runtime, demand, size) if demand.step_tokens else 0
    held = _PROCESS[runtime.device] + _weight_bytes(shape, runtime, size)
    if demand.weighs_options:
        held += (_LOGIT_ROWS + (shape.hidden if size == 2 else 0)) * shape.vocabulary * 4
    return (held + max(cache, training)) / 1e9 + demand.beside_gb


def weights_gb(shape: Shape, runtime: Runtime) -> float:
    return _weight_bytes(shape, runtime, 4 if runtime.dtype == "float32" else 2) / 1e9


def with_server(gb: float, shape: Shape, settings: VllmSettings, gpus: int = 1) -> Footprint:
    needed = (2 * shape.parameters + _VLLM_TOKENS * _cached_bytes(shape, 2)) / gpus + _VLLM_BYTES
    return Footprint(gb, needed / 1e9, float(settings.value_of("--gpu-memory-utilization") or 0.9))


def _weight_bytes(shape: Shape, runtime: Runtime, size: int) -> int:
    """oneDNN keeps a second copy of 16-bit weights."""
    return shape.parameters * size * (2 if runtime.device == "cpu" and size == 2 else 1)


def _cached_bytes(shape: Shape, size: int) -> int:
    return (2 * shape.layers * shape.key_width + shape.hidden) * size


def _training_bytes(shape: Shape, runtime: Runtime, demand: Demand, size: int) -> float:
    layers = min(demand.lora_layers or shape.layers, shape.layers)
    in_a_layer = (9 * shape.hidden + 4 * shape.intermediate) * size
    if size == 2:
        # The norms work in float32.
        in_a_layer += 16 * shape.hidden + (_SCORE_BYTES_A_HEAD * shape.heads if runtime.device == "cpu" else 0)
    # Steps differ in length, so the longest one that keeps all its activations may need more than a longer one.
    kept = min(demand.step_tokens, runtime.recompute_above_tokens * shape.layers / layers) * layers * in_a_layer
    recomputed = demand.step_tokens * (layers * shape.hidden * size + 2 * in_a_layer)
    if demand.lora_rank:
        weights = layers * demand.lora_rank * (9 * shape.hidden + 3 * shape.intermediate + 2 * shape.key_width)
        optimiser = weights * _BYTES_OF_A_TRAINED_WEIGHT
    else:
        optimiser = shape.parameters * (_BYTES_OF_A_TRAINED_WEIGHT - size)
    return max(kept, recomputed) + optimiser + _LOGIT_ROWS * shape.vocabulary * 4
