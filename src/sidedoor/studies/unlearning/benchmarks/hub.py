"""Pinning a data set on the hub to a commit."""

import re

from huggingface_hub import HfApi

from sidedoor.local.sources import UNPINNED, Sources, UnreachableError


def pinned_commit(sources: Sources, benchmark: str, hub: str | None, revision: str | None) -> str:
    return sources.once(UNPINNED, _commit, benchmark, hub, revision)


def _commit(benchmark: str, hub: str | None, revision: str | None) -> str:
    if not hub or re.fullmatch("[0-9a-f]{40}", revision or ""):
        return revision or ""
    try:
        return HfApi().dataset_info(hub, revision=revision, timeout=10).sha or ""
    except Exception as error:  # The hub client and its HTTP library share no base class.
        raise UnreachableError(
            f"{benchmark}: {hub} could not be fetched from the hub ({type(error).__name__}). "
            "Set data.path to a local copy."
        ) from error
