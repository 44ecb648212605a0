"""The values that a setting may take. They stand in its annotation, and pydantic checks them."""

import functools
from numbers import Integral, Real
from typing import Annotated, Any, get_type_hints

import pydantic

LARGEST = 2**63 - 1
"""The end of a range that only the size of a native integer limits."""


def within(minimum: float, maximum: float | None = None) -> Any:
    """For `Annotated`. Both ends are allowed, and infinity is not."""
    finite = {"allow_inf_nan": False} if maximum is None else {}
    return pydantic.Field(ge=minimum, le=maximum, **finite)  # type: ignore[call-overload]


Share = Annotated[float, within(0, 1)]
Weight = Annotated[float, within(0, 1000)]
Count = Annotated[int, within(1, 100_000)]


def check_fields(settings: object, kind: Any) -> None:
    """Those that `kind` declares, for a dataclass that is made directly and not from a config."""
    for name, adapter in _adapters(kind).items():
        given = value = getattr(settings, name)
        if isinstance(value, Real) and adapter.core_schema["type"] != "bool":
            value = int(value) if isinstance(value, Integral) else float(value)
        try:
            adapter.validate_python(plain(value), strict=True)
        except pydantic.ValidationError:
            wanted = allowed(adapter.json_schema())
            raise ValueError(f"{name} must be {wanted}, got {given!r}") from None


def plain(value: Any) -> Any:
    """A NumPy number as a Python one."""
    return value.tolist() if hasattr(value, "tolist") else value


def allowed(schema: dict[str, Any]) -> str:
    """In words, the values that a JSON schema allows."""
    if "anyOf" in schema:
        return " or ".join(allowed(one) for one in schema["anyOf"] if one.get("type") != "null")
    if "enum" in schema:
        return "one of " + ", ".join(map(str, schema["enum"]))
    if schema["type"] == "array":
        return f"a list, each {allowed(schema['items'])}"
    kinds = {"integer": "an integer", "number": "a number", "boolean": "true or false"}
    kind = kinds.get(schema["type"], "a string")
    if schema.get("maximum", LARGEST) < LARGEST:
        return f"{kind} from {schema['minimum']:,} to {schema['maximum']:,}"
    return f"{kind} of at least {schema['minimum']:,}" if "minimum" in schema else kind


@functools.cache
def _adapters(kind: type) -> dict[str, pydantic.TypeAdapter[Any]]:
    hints = get_type_hints(kind, include_extras=True)
    return {name: pydantic.TypeAdapter(hint) for name, hint in hints.items()}
