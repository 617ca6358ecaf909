"""The base of all settings. Their values live in `conf/`, which also explains each one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, TypeVar, dataclass_transform

from pydantic import ConfigDict, GetCoreSchemaHandler, ValidationError
from pydantic_core import CoreSchema, core_schema

from sidedoor.core.errors import SidedoorError, unknown
from sidedoor.core.storage import from_plain, to_plain

T = TypeVar("T")

TARGET = "_target_"


def bounded(**bounds: float | str) -> Any:
    """A required field with bounds that pydantic checks."""
    return field(metadata=bounds)


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Settings:
    """Each subclass is a dataclass that refuses a key which it does not have."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    def __init_subclass__(cls) -> None:
        dataclass(kw_only=True)(cls)


class Plugin(Settings):
    """Settings whose `_target_` names their class, which may be a user's. The other keys are its fields."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        def build(given: Any, validate: Callable[[Any], Any]) -> Any:
            if isinstance(given, cls):
                return given
            if not isinstance(given, Mapping) or TARGET not in given:
                return validate(given)
            own = {name: value for name, value in given.items() if name != TARGET}
            return from_plain(class_at(given[TARGET], cls), own)

        as_config = core_schema.plain_serializer_function_ser_schema(_as_config)
        # pydantic finds a type that it has met before by its `ref`, which must therefore lead to the wrapper.
        of_fields: Any = dict(handler.resolve_ref_schema(handler(source)))
        ref = of_fields.pop("ref")
        return core_schema.no_info_wrap_validator_function(build, of_fields, ref=ref, serialization=as_config)


def _as_config(plugin: Any) -> dict[str, Any]:
    kind = type(plugin)
    values = {one.name: to_plain(getattr(plugin, one.name)) for one in fields(plugin)}
    return {TARGET: f"{kind.__module__}.{kind.__qualname__}", **values}


def class_at(target: str, base: type[T]) -> type[T]:
    # The guard and the Python audit have settings too, and need no Hydra.
    from hydra.utils import get_class

    try:
        kind = get_class(target)
    except (ImportError, ValueError) as error:
        cause = error.__cause__ or error
        raise SidedoorError(
            f"{TARGET}: {target} could not be loaded ({type(cause).__name__}: {cause}). Write it as module.Class, "
            "and keep the module in the folder of --config-dir, or install it."
        ) from error
    if not issubclass(kind, base):
        raise SidedoorError(f"{TARGET}: {target} must be a subclass of {base.__module__}.{base.__name__}.")
    return kind


def checked(kind: type[T], given: object) -> T:
    """Settings of that kind from what a user gave, or an error that names the first wrong key."""
    try:
        return from_plain(kind, given)
    except ValidationError as error:
        raise _explained(error.errors()[0], given) from error


def sections(kind: type[T], config: Mapping[str, Any]) -> T:
    """As `checked`, from the top-level keys of a config that are fields of `kind`."""
    names = [one.name for one in fields(kind)]  # type: ignore[arg-type]
    return checked(kind, {name: config[name] for name in names if name in config})


def require(rules: Mapping[str, bool]) -> None:
    """Each rule is a sentence, with whether it holds."""
    for rule, holds in rules.items():
        if not holds:
            raise SidedoorError(f"{rule}.")


def _explained(fault: Any, given: Any) -> SidedoorError:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return SidedoorError(f"{key} is not set.")
    if fault["type"] == "enum":
        choices = fault["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return SidedoorError(f"{key}: {unknown('value', str(fault['input']), choices)}")
    if fault["type"] == "unexpected_keyword_argument":
        *parents, name = fault["loc"]
        for parent in parents:
            given = given[parent]
        siblings = [key.removesuffix(name) + other for other in given if other not in (name, TARGET)]
        return unknown("key", key, siblings)
    if fault["type"] == "value_error":
        # The value is left out, as it may be an address with a key in it.
        return SidedoorError(f"{key}: {fault['ctx']['error']}.")
    return SidedoorError(f"{key}={fault['input']}: {fault['msg']}.")
