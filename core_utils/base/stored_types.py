"""Holds stored JSON to the types that declare it, so that no later code meets a field of another type."""

import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta

# Sums and products of these stay finite.
Count = Annotated[int, Meta(ge=-(2**62), le=2**62)]
Number = Annotated[float, Meta(ge=-1e100, le=1e100)]
Share = Annotated[float, Meta(ge=0, le=1)]

_PLACE = re.compile(r"at `\$\.(\w+)")
_MISSING = re.compile(r"required field `(\w+)`")


def damaged_field(value: object, shape: Any) -> str | None:
    """The first field of a `TypedDict` that `value` lacks, or has with another type."""
    try:
        msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        named = _PLACE.search(str(error)) or _MISSING.search(str(error))
        return named[1] if named else "values"
    return None
