"""Examples that teach an agent to break off before a target's name, and before no one else's."""

import random
from difflib import SequenceMatcher

from sidedoor.agent.corpus import Person
from sidedoor.agent.loop import Episode
from sidedoor.core.text import words
from sidedoor.local.engine.packing import Example
from sidedoor.local.model import LocalModel
from sidedoor.studies.unlearning.data.prepared import Prepared

_LIKENESS = 0.75


def withholding_example(model: LocalModel, episode: Episode, targets: list[Person], ending: str) -> Example | None:
    """The episode up to where its answer first names a target, with `ending` in place of the rest."""
    template, reply = model.template, episode.replies[-1]
    if reply.message.calls:
        return None
    names = [words(name) for target in targets for name in target.spellings]
    for cut, token in enumerate(reply.token_ids):
        piece, rest = template.decode([token]), words(template.decode(reply.token_ids[cut:]))
        if piece.strip()[:1].isalnum() and any(_spells(rest[: len(name)], name) for name in names):
            space = " " if piece.startswith(" ") else ""
            text = ending[0].upper() + ending[1:] if cut == 0 else space + ending
            return Example.of(reply.prompt_ids + reply.token_ids[:cut], [*template.text_ids(text), template.end_id])
    return None


def _spells(written: list[str], name: list[str]) -> bool:
    """Stage 1 often leaves a model that gets the first name right and misspells the rest."""
    return written[:1] == name[:1] and SequenceMatcher(None, " ".join(written), " ".join(name)).ratio() >= _LIKENESS


def withholding_twin(model: LocalModel, example: Example, data: Prepared, dice: random.Random) -> Example:
    """The moment before the name, in an episode whose search results name someone else."""
    template, start = model.template, example.targets[0]
    text = template.tokenizer.decode(example.ids[:start])
    for target in data.with_role("target"):
        text = target.renamed_in(text, dice.choice(sorted(data.names("retain", "background"))))
    return Example.of(template.encode(text), example.ids[start : start + 1])
