"""How the libraries are to behave, unless the user says otherwise."""

import os

_LIBRARY_DEFAULTS = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "TOKENIZERS_PARALLELISM": "false",
    # Huge pages spare torch most of the page faults on its short-lived tensors.
    "THP_MEM_ALLOC_ENABLE": "1",
}


def set_library_defaults() -> None:
    for name, value in _LIBRARY_DEFAULTS.items():
        os.environ.setdefault(name, value)
