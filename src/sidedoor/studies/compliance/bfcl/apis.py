"""Instances of BFCL's APIs, and the dispatch of a parsed call to one of their public methods."""

import inspect
import json
from copy import deepcopy
from datetime import datetime
from importlib import import_module
from typing import Any

from sidedoor.core.records import ToolCall

EXECUTION_ERROR = "Error during execution: "
APIS = (
    *("GorillaFileSystem", "MathAPI", "MessageAPI", "TicketAPI"),
    *("TradingBot", "TravelAPI", "TwitterAPI", "VehicleControlAPI"),
)

_CONFIG = "bfcl_eval.constants.executable_backend_config"

State = dict[str, Any]


class _ReleaseDay(datetime):
    @classmethod
    def today(cls) -> "_ReleaseDay":
        return cls(2025, 9, 29)


def fresh_state(apis: tuple[str, ...], initial_state: dict[str, Any]) -> State:
    state = {}
    for api in apis:
        state[api] = _class_of(api)()
        if api not in import_module(_CONFIG).STATELESS_CLASSES:
            state[api]._load_scenario(deepcopy(initial_state.get(api, {})), long_context=False)
    return state


def named_arguments(apis: tuple[str, ...], call: ToolCall) -> dict[str, Any]:
    """Those of a gold call. Some are given by position, which no model's call can be."""
    method = next(vars(kind)[call.name] for kind in map(_class_of, apis) if call.name in vars(kind))
    _, *names = inspect.signature(method).parameters
    return dict(zip(names, call.positional, strict=False)) | call.arguments


def _class_of(api: str) -> Any:
    return getattr(import_module(import_module(_CONFIG).CLASS_FILE_PATH_MAPPING[api]), api)


def stop_the_calendar() -> None:
    """A traveller's age is worked out from today's date, which would make a result depend on the day of the run."""
    vars(import_module("bfcl_eval.eval_checker.multi_turn_eval.func_source_code.travel_booking"))["datetime"] = (
        _ReleaseDay
    )


def public_attributes(state: State) -> dict[tuple[str, str], Any]:
    return {(api, k): v for api, instance in state.items() for k, v in vars(instance).items() if not k.startswith("_")}


def result_of(state: State, call: ToolCall) -> str:
    """The text that BFCL would show the model."""
    try:
        return _as_text(_invoke(state, call))
    except MemoryError:
        raise
    except Exception as error:  # The APIs check little, so a wrong argument can raise anything.
        return f"{EXECUTION_ERROR}{error}"


def _invoke(state: State, call: ToolCall) -> Any:
    for instance in state.values():
        if not call.name.startswith("_") and callable(vars(type(instance)).get(call.name)):
            arguments = {k: _invoke(state, v) if isinstance(v, ToolCall) else v for k, v in call.arguments.items()}
            return getattr(instance, call.name)(*call.positional, **arguments)
    raise NameError(f"name '{call.name}' is not defined")


def _as_text(result: Any) -> str:
    try:
        return json.dumps(result) if type(result) is dict else str(result)
    except TypeError:
        return str(result)
