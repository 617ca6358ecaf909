"""What sidedoor-light leaves out. It has all of our code, so only the libraries tell the two packages apart."""

from importlib.util import find_spec

from sidedoor.core.errors import SidedoorError

_LIBRARIES = ("datasets", "mlflow", "peft", "snakemake", "trl")


def require_full_package(task: str) -> None:
    if not all(map(find_spec, _LIBRARIES)):
        raise SidedoorError(
            f"{task} needs the full package. In a checkout, run `pip uninstall sidedoor-light`, then `pip install .`"
        )
