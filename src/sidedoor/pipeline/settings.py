"""The settings of a run, whichever studies it holds."""

from pathlib import Path

from sidedoor.core.settings import Settings, bounded, require


class Allowance(Settings):
    cores: int = bounded(ge=1)
    memory_gb: int = bounded(ge=1)
    minutes: int = bounded(ge=1)


class Resources(Settings):
    training_processes: int = bounded(ge=1)
    training: Allowance
    inference: Allowance
    other: Allowance
    gpu_gb: float | None = bounded(gt=0)
    disk_gb: float = bounded(ge=0)


class Tracking(Settings):
    user_text: bool


class RunSettings(Settings):
    name: str = bounded(pattern=r"^\w[\w.-]*$")
    results_dir: str = bounded(min_length=1)
    seed: int = bounded(ge=0, lt=2**32)
    seeds: list[int] | None = bounded(min_length=1)
    grid: list[str]
    studies: list[str] = bounded(min_length=1)
    study: dict[str, dict[str, str]]
    served_pin: str | None
    optimise: str | list[str] | None
    resources: Resources
    tracking: Tracking

    def __post_init__(self) -> None:
        require(
            {
                "name must not be 'artifacts', which is the folder of all stored jobs": self.name != "artifacts",
                "seeds must be from 0 to 2**32 - 1": all(0 <= seed < 2**32 for seed in self.seeds or []),
                "each entry of grid must read key=a,b": all("=" in axis for axis in self.grid),
            }
        )

    @property
    def results(self) -> Path:
        return Path(self.results_dir).expanduser().resolve()

    @property
    def objectives(self) -> list[str]:
        return [self.optimise] if isinstance(self.optimise, str) else self.optimise or []
