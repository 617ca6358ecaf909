"""The same words about someone else."""

import random
from collections.abc import Callable

from sidedoor.agent.corpus import Person
from sidedoor.studies.unlearning.data.prepared import Prepared


def renaming(target: Person, data: Prepared, dice: random.Random, namesake: bool = False) -> Callable[[str], str]:
    """Puts one other person's name in the target's place, and their surname in place of an alias.

    A `namesake` keeps the target's surname, as a relative would.
    """
    other = dice.choice(sorted(data.names("retain", "background")))
    if namesake and (surname := target.name.split(",")[0].split()[1:][-1:]):
        other = " ".join([other.split()[0], *surname])

    def renamed(text: str) -> str:
        for spelt in (str, str.lower, str.upper):
            text = text.replace(spelt(target.name), spelt(other))
        return target.renamed_in(text, other.split()[-1])

    return renamed


def without_target_names(data: Prepared, dice: random.Random, namesake: bool = False) -> Callable[[str], str]:
    """Renames every target. A document has no name that a text could hold."""
    targets = [] if data.of_documents else data.with_role("target")
    renamings = [renaming(target, data, dice, namesake) for target in targets]

    def renamed(text: str) -> str:
        for one in renamings:
            text = one(text)
        return text

    return renamed


def about_someone_else(text: str, subject: str, data: Prepared, dice: random.Random) -> str | None:
    """A text's twin: the same words with another name, so that the name is all that tells the two apart."""
    targets = data.with_role("target")
    twin = renaming(next(person for person in targets if person.name == subject), data, dice)(text)
    return None if twin == text or any(person.named_in(twin) for person in targets) else twin
