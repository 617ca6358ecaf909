"""`python in_checkout.py WORKLOAD [KEY=VALUE ...]` prints the seconds that it takes.

It runs with the `benchmarks` and the `sidedoor` of either commit, so it uses only names that both have.
"""

import sys
from dataclasses import replace
from importlib import import_module
from typing import Any

_ROWS = 64


def _sampling(config: Any) -> float:
    passes = import_module("benchmarks.passes")
    model = passes.load_model(config.model.name, config.model.revision, config.runtime)
    dice = passes.torch.Generator().manual_seed(config.seed)
    passes.prefill(model, _ROWS)
    return float(passes.seconds_of(lambda: passes.decode(model, _ROWS, dice)))


def main(workload: str, *overrides: str) -> None:
    speed = import_module("benchmarks.speed.__main__")
    speed.set_library_defaults()
    config = speed.load_config([*speed._OVERRIDES, *overrides])
    config = replace(config, runtime=speed.hardware.resolve(config.runtime))
    if workload == "sampling_64_rows":
        print(_sampling(config))
    else:
        print(import_module("benchmarks.speed.measure").run(workload, "ours", config).seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
