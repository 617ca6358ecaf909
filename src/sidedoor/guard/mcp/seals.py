"""Cursors and request states, which a server makes and a client only hands back.

They may hold a name in any encoding and cannot be thinned, so the client gets them encrypted.
"""

import base64

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

_CIPHER = AESSIV(AESSIV.generate_key(256))
# The cipher takes no empty text.
_PADDING = b" "


def sealed(token: str) -> str:
    return base64.urlsafe_b64encode(_CIPHER.encrypt(_PADDING + token.encode(), None)).decode()


def unsealed(token: object) -> str | None:
    """None if this process did not seal it."""
    try:
        return _CIPHER.decrypt(base64.urlsafe_b64decode(str(token)), None).removeprefix(_PADDING).decode()
    except (InvalidTag, ValueError):
        return None
