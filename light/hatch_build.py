"""Brings in the files that this distribution shares with the full one, and wordfreq's English part."""

from importlib.metadata import files
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Links to these would not survive a zip archive of the repository.
_SHARED = {
    "src/sidedoor": "sidedoor",
    "conf": "sidedoor/_workflow/conf",
    "LICENSE": "sidedoor/LICENSE",
}
_WORDFREQ = "sidedoor/_bundled/wordfreq"
# METADATA credits the sources of the list.
_WORDFREQ_CREDITS = ("LICENSE.txt", "METADATA")
_WORDFREQ_ENGLISH = "large_en.msgpack.gz"


class BorrowedFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        # An sdist carries its own copies.
        top = here if (here / "PKG-INFO").exists() else here.parent
        if self.target_name == "sdist":
            build_data["force_include"] |= {str(top / shared): shared for shared in _SHARED}
        else:
            build_data["force_include"] |= {str(top / shared): place for shared, place in _SHARED.items()}
            build_data["force_include"] |= _english_wordfreq()


def _english_wordfreq() -> dict[str, str]:
    """Each file's place in the wheel. With its lists of other languages, the guard would not fit in 400 MB."""
    places = {}
    for file in files("wordfreq") or []:
        if file.suffix == ".py" or file.name in _WORDFREQ_CREDITS:
            places[str(file.locate())] = f"{_WORDFREQ}/{file.name}"
        elif file.name == _WORDFREQ_ENGLISH:
            places[str(file.locate())] = f"{_WORDFREQ}/data/{file.name}"
    return places
