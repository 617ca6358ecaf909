"""Errors whose message is meant for the user."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class SidedoorError(Exception):
    """Bad input or a failed step. The message names the cause and the way out."""


def unknown(what: str, given: str, known: Iterable[str]) -> SidedoorError:
    nearest = get_close_matches(given, list(known), n=1, cutoff=0)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return SidedoorError(f"unknown {what} '{given}'.{hint}")


def require_known(what: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise unknown(what, name, known)
