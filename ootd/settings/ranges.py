"""The values that a setting may take. They stand in its annotation, and pydantic checks them."""

import functools
from typing import Annotated, Any, get_type_hints

import pydantic

LARGEST = 2**63 - 1
"""The end of a range that only the size of a native integer limits."""


def within(least: float, most: float | None = None) -> Any:
    """For `Annotated`. Both ends are allowed, and infinity is not."""
    finite = {"allow_inf_nan": False} if most is None else {}
    return pydantic.Field(ge=least, le=most, **finite)  # type: ignore[call-overload]


Share = Annotated[float, within(0, 1)]
Weight = Annotated[float, within(0, 1000)]
Count = Annotated[int, within(1, 100_000)]


def check_fields(settings: Any) -> None:
    """For a dataclass that is made directly, and not parsed from a config."""
    for name, adapter in _adapters(settings.__class__).items():
        value = getattr(settings, name)
        try:
            adapter.validate_python(plain(value), strict=True)
        except pydantic.ValidationError:
            wanted = allowed(adapter.json_schema())
            raise ValueError(f"{name} must be {wanted}, got {value!r}") from None


def plain(value: Any) -> Any:
    """A NumPy number as a Python one."""
    return value.tolist() if hasattr(value, "tolist") else value


def allowed(schema: dict[str, Any]) -> str:
    """In words, the values that a JSON schema allows."""
    if "anyOf" in schema:
        return " or ".join(allowed(own) for own in schema["anyOf"] if own.get("type") != "null")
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
