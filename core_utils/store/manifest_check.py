"""The parts of run.json that other code reads, and a check that they have their types."""

from typing import Any, NotRequired, TypedDict

from core_utils.base.errors import TraceSafeError
from core_utils.base.json_files import Json
from core_utils.base.stored_types import Number, damaged_field
from core_utils.protocols import PROTOCOLS
from core_utils.records.selection import StoredSelection
from core_utils.scoring.results import Manifest


class _File(TypedDict):
    records: int
    hash: str


class _Data(TypedDict):
    name: str | None
    hash: str
    records: int
    skipped_invalid: NotRequired[int]
    files: dict[str, _File]


class _Setting(StoredSelection):
    plan_hash: NotRequired[str | None]


class _Category(TypedDict):
    name: str
    root: str
    definition: str


class _Parameters(TypedDict, total=False):
    taxonomy: list[_Category]
    provider: str
    family: str
    answer: str


class _Details(TypedDict, total=False):
    csv_headers: list[Any]
    shown_fields: dict[str, list[str]]
    base_urls: list[str]


class _Parts(TypedDict):
    data: _Data
    settings: dict[str, _Setting]
    parameters: _Parameters
    details: _Details
    prices: dict[str, Number]


def damaged_part(manifest: Json) -> str | None:
    """The first of its fields that is missing or of another type."""
    if field := damaged_field(manifest, Manifest) or damaged_field(manifest, _Parts):
        return field
    if (shown := manifest["details"].get("shown_fields")) and manifest["settings"].keys() - shown.keys():
        return "details"
    if (name := manifest["protocol"]) not in PROTOCOLS:
        return None  # A later version's, which is refused where it is needed.
    if not isinstance(options := manifest.get(name, {}), dict):
        return str(name)
    try:
        return None if PROTOCOLS[name](options).options == options else str(name)
    except TraceSafeError:
        return str(name)
