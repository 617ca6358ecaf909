"""What an audit needs beyond a plain install of sidedoor-light."""

from importlib.util import find_spec

from sidedoor.core.errors import SidedoorError

AUDIT_LIBRARIES = "hydra jinja2 jmespath openai pandas requests rouge scipy tenacity torch transformers".split()


def require_audit_extra() -> None:
    if not all(map(find_spec, AUDIT_LIBRARIES)):
        raise SidedoorError(
            "an audit needs sidedoor-light[audit], and one of a local model needs the full package. "
            "In a checkout, run `pip install './light[audit]'`. docs/install.md has the other ways."
        )
