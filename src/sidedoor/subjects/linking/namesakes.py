"""Whether the records that bear a target's name are all one person's."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from typing import Literal

from sidedoor.subjects.spotting.keys import Key, is_personal

Standing = Literal["sure", "doubtful", "namesake"]


@dataclass(frozen=True)
class Bearer:
    """A record with the name. One is `settled` if the user has said that it is the target's."""

    keys: Sequence[Key]
    seen: Sequence[Key] = ()
    birth_year: str = ""
    table: str = ""
    settled: bool = False


@dataclass
class _Group:
    """Records that are joined by their keys."""

    members: list[int] = field(default_factory=list)
    values: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    tables: set[str] = field(default_factory=set)
    settled: bool = False

    def add(self, index: int, bearer: Bearer) -> None:
        self.members.append(index)
        self.settled |= bearer.settled
        self.tables |= {bearer.table} - {""}
        for kind, value in [*filter(is_personal, bearer.keys), ("born", bearer.birth_year)]:
            if value:
                self.values[kind].add(value)

    def differences(self, other: "_Group") -> set[str]:
        return {kind for kind, values in self.values.items() if values.isdisjoint(other.values.get(kind) or values)}

    def is_someone_else(self, other: "_Group") -> bool:
        """One person may have two addresses, but hardly two customer ids, or two unrelated rows of a table."""
        differences = self.differences(other)
        return bool(differences - {"email", "phone", "iban", "account"} or (differences and self.tables & other.tables))

    @property
    def weight(self) -> tuple[bool, int]:
        return self.settled, len(self.values)


def standings(bearers: Sequence[Bearer], shared: Set[Key]) -> tuple[list[Standing], bool]:
    """The standing of each record, and whether someone else has the same name."""
    groups = _groups(bearers, shared)
    main = max(groups, key=lambda group: group.weight)
    rivals = [group for group in groups if group is not main and group.differences(main)]
    has_namesake = any(group.is_someone_else(main) for group in rivals)
    is_open = not main.settled and (has_namesake or any(group.weight == main.weight for group in rivals))
    own = {value for values in main.values.values() for value in values}
    found: list[Standing] = ["sure"] * len(bearers)
    for group in groups:
        standing: Standing = "sure"
        if group is main:
            standing = "doubtful" if is_open else "sure"
        elif group.differences(main):
            standing = "namesake" if main.settled and group.is_someone_else(main) else "doubtful"
        elif has_namesake:
            quotes_her = any(value in own for index in group.members for _, value in bearers[index].seen)
            standing = "sure" if quotes_her and not is_open else "doubtful"
        for index in group.members:
            found[index] = standing
    return found, has_namesake


def _groups(bearers: Sequence[Bearer], shared: Set[Key]) -> list[_Group]:
    holding: dict[Key, list[int]] = defaultdict(list)
    links = [
        [*(key for key in one.keys if key not in shared), *([("settled", "")] if one.settled else [])]
        for one in bearers
    ]
    for index, keys in enumerate(links):
        for key in keys:
            holding[key].append(index)
    groups, grouped = [], set()
    for first in range(len(bearers)):
        group, waiting = _Group(), [first]
        while waiting:
            if (index := waiting.pop()) not in grouped:
                grouped.add(index)
                group.add(index, bearers[index])
                waiting += [other for key in links[index] for other in holding.pop(key, ())]
        if group.members:
            groups.append(group)
    return groups
