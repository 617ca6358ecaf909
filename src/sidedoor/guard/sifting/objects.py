"""Looking inside the objects that tools return, and putting them together again."""

import copy
import dataclasses
import ipaddress
import numbers
import re
import sqlite3
from collections import deque
from collections.abc import Callable, ItemsView, KeysView, Mapping, MutableMapping, ValuesView
from datetime import date, time, timedelta
from enum import Enum
from pathlib import PurePath
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from pydantic import AnyUrl, BaseModel

# Their text is all that there is to them.
SCALARS = (
    type(None), numbers.Number, date, time, timedelta, UUID, PurePath, AnyUrl,
    ipaddress.IPv4Address, ipaddress.IPv6Address, np.bool_,
)  # fmt: skip

_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a]|^%PDF-")
_HIDES_MORE = ("__getattr__", "__getitem__", "__iter__", "__aiter__", "__call__", "__await__")


class OpaqueError(Exception):
    """The guard cannot see all that this object holds."""


class Opened(NamedTuple):
    """`content` is a dict, a list or a text. `rebuild` makes an object of the first type from other content."""

    content: Any
    rebuild: Callable[[Any], Any]


def opened(value: Any) -> Opened:
    if isinstance(value, Enum):
        return Opened([value.name, value.value], _cannot_rebuild)
    if isinstance(value, str):
        return Opened(str.__str__(value), str)
    if isinstance(value, bytes | bytearray | memoryview):
        return Opened(text_of(bytes(value)), lambda text: type(value)(text.encode()))
    if isinstance(value, Mapping):
        return Opened(dict(value), lambda fields: _mapping_like(value, fields))
    if isinstance(value, sqlite3.Row):
        return Opened(dict(value), dict)
    if isinstance(value, tuple) and (names := getattr(value, "_fields", None)):
        return Opened(dict(zip(names, value, strict=True)), lambda fields: type(value)(**fields))
    if isinstance(value, list | tuple | set | frozenset | deque):
        return Opened(list(value), type(value))
    if isinstance(value, KeysView | ValuesView | ItemsView):
        return Opened(list(value), list)
    if isinstance(value, np.ndarray) and value.ndim and not value.dtype.names:
        return Opened(value.tolist(), lambda rows: np.array(rows, dtype=value.dtype))
    if isinstance(value, BaseModel):
        return _opened_model(value)
    return Opened(_attributes(value), lambda fields: _with_attributes(copy.copy(value), fields))


def text_of(content: bytes) -> str:
    try:
        text = content.decode()
    except UnicodeDecodeError:
        raise OpaqueError from None
    if _BINARY.search(text):
        raise OpaqueError
    return text


def empty_like(value: Any) -> Any:
    """What stands for a value that is withheld whole: the same type with nothing in it, or None."""
    if isinstance(value, str) and not isinstance(value, Enum):
        return ""
    if isinstance(value, Mapping):
        return _mapping_like(value, {})
    return type(value)() if type(value) in (bytes, bytearray, list, tuple, set, frozenset, deque) else None


def is_declared(value: Any) -> bool:
    """Whether its class says that it is data."""
    return isinstance(value, BaseModel | SimpleNamespace) or _declared_fields(value) is not None


def _cannot_rebuild(_: Any) -> Any:
    raise OpaqueError


def _mapping_like(value: Mapping[Any, Any], fields: dict[Any, Any]) -> Any:
    if not isinstance(value, dict):
        return fields
    same: MutableMapping[Any, Any] = copy.copy(value)
    same.clear()
    same.update(fields)
    return same


def _opened_model(model: BaseModel) -> Opened:
    private = model.__pydantic_private__ or {}

    def rebuild(fields: dict[str, Any]) -> BaseModel:
        changed = {name: value for name, value in fields.items() if value is not content[name]}
        same = model.model_copy(update={name: value for name, value in changed.items() if name not in private})
        for name in changed.keys() & private.keys():
            setattr(same, name, changed[name])
        return same

    content = {**vars(model), **(model.__pydantic_extra__ or {}), **private}
    return Opened(content, rebuild)


def _declared_fields(value: Any) -> list[str] | None:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [field.name for field in dataclasses.fields(value)]
    if attributes := getattr(type(value), "__attrs_attrs__", None):
        return [attribute.name for attribute in attributes]
    return None


def _attributes(value: Any) -> dict[str, Any]:
    """An object of any other class is taken at its attributes, unless it has ways to fetch or compute more."""
    own = dict(getattr(value, "__dict__", {}))
    if (declared := _declared_fields(value)) is not None:
        return {name: getattr(value, name, None) for name in declared} | own
    classes = type(value).__mro__[:-1]
    members = {name: member for one in classes for name, member in vars(one).items()}
    has_more = any(name in members for name in (*_HIDES_MORE, "__slots__"))
    is_computed = any(hasattr(member, "__set__") for name, member in members.items() if not name.startswith("__"))
    if not isinstance(value, SimpleNamespace) and (not own or has_more or is_computed or isinstance(value, ModuleType)):
        raise OpaqueError
    return own


def _with_attributes(same: Any, fields: dict[str, Any]) -> Any:
    for name, value in fields.items():
        object.__setattr__(same, name, value)
    return same
