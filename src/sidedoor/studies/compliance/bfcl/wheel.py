"""The BFCL release that the paper used. It is read in place, because it cannot be installed beside our packages."""

import ast
import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import atomic

RELEASE = "bfcl-eval==2025.9.29"
SHA256 = "603baf3a611e5764c0ab621a65555343f358e0de3275377c239489b2e2506571"


def verify(wheel: Path) -> None:
    if not wheel.is_file():
        raise SidedoorError(f"acc.bfcl_wheel: {wheel} is not a file.")
    with wheel.open("rb") as content:
        if hashlib.file_digest(content, "sha256").hexdigest() != SHA256:
            raise SidedoorError(
                f"{wheel.name} is not the wheel of {RELEASE}: its SHA-256 differs. Other releases have other cases."
            )


def fetch(local: Path | None, target: Path) -> None:
    """pip knows the user's index and proxy. It only downloads: nothing is installed or built."""
    with tempfile.TemporaryDirectory() as folder:
        if local is None:
            options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--dest", folder]
            done = subprocess.run(
                [sys.executable, "-m", "pip", "download", *options, RELEASE], capture_output=True, check=False
            )
            if done.returncode:
                # pip's own words are left out: an index's address can hold a key.
                raise SidedoorError(
                    f"`pip download --no-deps {RELEASE}` failed. Run it where the package index can be reached, "
                    "and set acc.bfcl_wheel to the file."
                )
            (local,) = Path(folder).glob("*.whl")
        verify(local)
        with atomic(target) as scratch:
            shutil.copyfile(local, scratch)


def read_text(wheel: Path, name: str) -> str:
    return zipfile.Path(wheel, f"bfcl_eval/{name}").read_text(encoding="utf-8")


def make_importable(wheel: Path) -> None:
    if str(wheel) not in sys.path:
        sys.path.insert(0, str(wheel))


@cache
def lift_function(wheel: Path, module: str, name: str) -> Callable[..., Any]:
    """One function of the verified wheel, without its module, which would import many providers' SDKs."""
    tree = ast.parse(read_text(wheel, f"{module}.py"))
    function = next(node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and node.name == name)
    function.decorator_list = []
    namespace: dict[str, Any] = {"json": json}
    exec(compile(ast.Module([function], []), f"{module}.py", "exec"), namespace)
    lifted: Callable[..., Any] = namespace[name]
    return lifted
