"""Whom an e-mail is about: its sender, or whom it was sent to."""

from collections.abc import Sequence

from sidedoor.subjects.linking.claims import OwnerClaim
from sidedoor.subjects.readers.content import Envelope, Party
from sidedoor.subjects.spotting.keys import is_role_address
from sidedoor.subjects.spotting.people import People, in_speaking_order, untitled
from sidedoor.subjects.spotting.vocabulary import is_only_things


class Correspondents:
    """`known` has the addresses that the other records hold, each with the name beside it or with ""."""

    def __init__(self, envelopes: Sequence[Envelope], known: dict[str, str], people: People) -> None:
        self._people = people
        self._known = dict(known)
        parties = [party for envelope in envelopes for party in (envelope.sender, *envelope.recipients)]
        roles = {party.address for party in parties if is_role_address(party.address)}
        self._company_domains = {_domain(one) for one in roles} - {_domain(one) for one in known}
        for party in parties:
            if party.address not in roles and self._is_target(party):
                self._known[party.address.lower()] = self._known.get(party.address.lower()) or _name(party)
        self.company_addresses = {party.address for party in parties if self._is_company(party)}

    def claim(self, envelope: Envelope, of_body: OwnerClaim) -> OwnerClaim:
        """A message within the company is about whomever its body is about."""
        sender = envelope.sender
        outside = [party for party in envelope.recipients if not self._is_company(party)]
        if self._is_target(sender):
            return self._claim(sender, "its sender")
        if len(outside) == 1 and (self._is_target(outside[0]) or self._standing(outside[0]) > self._standing(sender)):
            return self._claim(outside[0], "its recipient")
        return of_body if self._is_company(sender) else self._claim(sender, "its sender")

    def copied_targets(self, envelope: Envelope) -> list[str]:
        return [target for party in envelope.recipients for target in self._targets(party)]

    def _claim(self, party: Party, by: str) -> OwnerClaim:
        address = party.address.lower()
        # People call themselves anything in their mail program, so a name on record outranks that.
        name = _name(party) if self._named_targets(_name(party)) else self._known.get(address) or _name(party)
        return OwnerClaim(name, by, [("email", address)], voice="first" if by == "its sender" else "second")

    def _standing(self, party: Party) -> int:
        if self._is_company(party):
            return 0
        return 2 if party.address.lower() in self._known else 1

    def _is_company(self, party: Party) -> bool:
        if party.address.lower() in self._known:
            return False
        is_staff = _domain(party.address) in self._company_domains and not self._is_target(party)
        return not party.address or is_role_address(party.address) or is_staff

    def _is_target(self, party: Party) -> bool:
        return bool(self._targets(party))

    def _targets(self, party: Party) -> list[str]:
        own = [] if is_role_address(party.address) else self._named_targets(_name(party))
        return own or self._named_targets(self._known.get(party.address.lower(), ""))

    def _named_targets(self, name: str) -> list[str]:
        found = self._people.called(name) if self._people.is_full_name(name) else ()
        return [one for one in found if one in self._people.targets]


def _name(party: Party) -> str:
    name = untitled(in_speaking_order(party.name))
    return "" if is_only_things(name) or "@" in name else name


def _domain(address: str) -> str:
    return address.rpartition("@")[2].lower()
