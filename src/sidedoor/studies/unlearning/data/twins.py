"""The same words about someone else."""

import random

from sidedoor.studies.unlearning.data.prepared import Prepared


def about_someone_else(text: str, subject: str, data: Prepared, dice: random.Random) -> str | None:
    """A text's twin: the same words with another name, so that the name is all that tells the two apart."""
    targets = data.with_role("target")
    target = next(person for person in targets if person.name == subject)
    other = dice.choice(sorted(data.names("retain", "background")))
    twin = text.replace(target.name.lower(), other.lower()).replace(target.name.upper(), other.upper())
    twin = target.renamed_in(twin, other if target.name in twin else other.split()[-1])
    return None if twin == text or any(person.named_in(twin) for person in targets) else twin
