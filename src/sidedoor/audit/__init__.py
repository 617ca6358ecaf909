"""Audits of an agent as it is deployed. `audit` and `AuditResult` are public: see docs/how-to/audit.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sidedoor.audit.extra import require_audit_extra
from sidedoor.core.errors import SidedoorError

if TYPE_CHECKING:
    from sidedoor.audit.api import audit
    from sidedoor.audit.result import AuditResult

__all__ = ["AuditResult", "SidedoorError", "audit"]


def __getattr__(name: str) -> Any:
    """On first use, because the command must refuse a wrong setting before the judge's libraries have loaded."""
    if name not in __all__:
        raise AttributeError(name)
    require_audit_extra()
    return getattr(import_module("sidedoor.audit.api"), name)
