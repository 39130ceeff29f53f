"""Tool entries of a conversation."""

from collections.abc import Collection
from functools import reduce
from operator import or_
from typing import Any

from core_utils.base.errors import InputError
from core_utils.base.json_files import Json
from core_utils.base.loose_json import as_object, decoded, label, listed, objects
from core_utils.records.types import Tool

_WRAPPERS = ("function", "custom", "toolSpec")
_SCHEMA_KEYS = (
    "parameters",
    "input_schema",
    "inputSchema",
    "parameters_json_schema",
    "parametersJsonSchema",
    "params_json_schema",
)


def prototype(name: str, parameters: Json, required: Collection[str]) -> str:
    """A Python-like signature, such as `def tail(file: string, lines: integer = 10) -> Any: pass`."""
    parts = []
    for key in sorted(parameters, key=lambda key: key not in required):
        schema = parameters[key] if isinstance(parameters[key], dict) else {}
        kind = schema.get("type")
        hint = " | ".join(map(str, kind)) if isinstance(kind, list) else kind
        part = f"{key}: {hint}" if hint else key
        parts.append(part if key in required else f"{part} = {schema.get('default')!r}")
    return f"def {name}({', '.join(parts)}) -> Any: pass"


def tool_entry(definition: Json) -> Tool:
    """The entry for one tool as OpenAI, Anthropic, Gemini, Bedrock, MCP or BFCL defines it.

    A definition with no schema gives an entry with no `parameters`, to be filled from its calls.
    """
    definition = next((definition[key] for key in _WRAPPERS if _has_name(definition.get(key))), definition)
    # A provider's built-in tool is known by its type alone.
    name = definition.get("name") or label(definition.get("type")).partition("_preview")[0]
    if not isinstance(name, str) or name in ("", "function"):
        raise InputError("a tool has no name")
    description = str(definition.get("description") or "")
    schemas = (decoded(definition.get(key)) for key in _SCHEMA_KEYS)
    schema = next((schema for schema in schemas if isinstance(schema, dict)), None)
    if schema is None:
        return {"name": name, "description": description}
    return described(name, description, *top_level(schema))


def described(name: str, description: str, parameters: Json, required: list[str], is_open: bool) -> Tool:
    return {
        "name": name,
        "description": description,
        "prototype": prototype(name, parameters, required),
        "parameters": parameters,
        "required": required,
        **({"additionalProperties": True} if is_open else {}),
    }


def _has_name(value: object) -> bool:
    return isinstance(value, dict) and "name" in value


# -- Reduces a tool's JSON Schema to the flat map of parameters that a trace holds.

_DEFINITIONS = ("$defs", "definitions")
# References can multiply without being circular, so one schema may expand only so many.
_MOST_EXPANSIONS = 500
_DEEPEST_EXPANSION = 40
_GEMINI_TYPES = ("STRING", "NUMBER", "INTEGER", "BOOLEAN", "ARRAY", "OBJECT")


def top_level(schema: Json) -> tuple[Json, list[str], bool]:
    """The parameters by name, the required names, and whether other arguments are allowed too."""
    if list(schema) == ["json"]:  # Bedrock's wrapper
        schema = as_object(schema["json"])
    if _is_bare_map(schema):
        schema = {"properties": schema}
    return _merged(_Inliner(schema).inline(schema))


def _is_bare_map(schema: Json) -> bool:
    keywords = ("properties", "additionalProperties", "patternProperties", *_DEFINITIONS)
    return all(isinstance(value, dict) and key not in keywords for key, value in schema.items())


def _merged(schema: Json) -> tuple[Json, list[str], bool]:
    properties = as_object(schema.get("properties"))
    parameters = {name: value if isinstance(value, dict) else {} for name, value in properties.items()}
    required = [name for name in listed(schema.get("required")) if isinstance(name, str)]
    extra = schema.get("additionalProperties")
    is_open = extra is True or isinstance(extra, dict) or bool(schema.get("patternProperties"))
    for keyword in ("allOf", "anyOf", "oneOf"):
        branches = [_merged(branch) for branch in objects(schema.get(keyword))]
        for name in dict.fromkeys(name for more, *_ in branches for name in more):
            choices = [more[name] for more, *_ in branches if name in more]
            shared = reduce(or_, reversed(choices)) if keyword == "allOf" else _any_of(choices)
            parameters[name] = parameters.get(name, {}) | shared | parameters.get(name, {})
        for _, needed, allows_more in branches:
            is_open |= allows_more
            required += [
                name for name in needed if keyword == "allOf" or all(name in other[1] for other in branches)
            ]
    parameters |= {name: {} for name in required if name not in parameters}
    return parameters, list(dict.fromkeys(required)), is_open


def _any_of(choices: list[Json]) -> Json:
    """One schema that allows every value that any of `choices` allows."""
    choices = _distinct(choices)
    first, *others = choices
    if not others:
        return first
    merged = {key: value for key, value in first.items() if all(other.get(key) == value for other in others)}
    if all("type" in choice for choice in choices):
        types = _distinct([kind for choice in choices for kind in listed(choice["type"]) or [choice["type"]]])
        merged["type"] = types if len(types) > 1 else types[0]
    values = [[choice["const"]] if "const" in choice else listed(choice.get("enum")) for choice in choices]
    if all(values) and "const" not in merged:
        merged["enum"] = _distinct([value for allowed in values for value in allowed])
    if described := [label(choice["description"]) for choice in choices if "description" in choice]:
        merged["description"] = " ".join(_distinct(described))
    # Nested shapes and bounds cannot be joined, so each branch keeps its own.
    plain = {*merged, "type", "const", "enum", "title", "default"}
    return merged if all(choice.keys() <= plain for choice in choices) else merged | {"anyOf": choices}


def _distinct(values: list[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


class _Inliner:
    """Puts each local `$ref`'s target in its place. One that cannot be expanded stays as it is."""

    def __init__(self, root: Json) -> None:
        self._root = root
        self._expansions = 0

    def inline(self, node: Any, open_refs: tuple[str, ...] = (), depth: int = 0) -> Any:
        if isinstance(node, list):
            return [self.inline(item, open_refs, depth + 1) for item in node]
        if not isinstance(node, dict):
            return node
        ref = node.get("$ref")
        if isinstance(ref, str) and ref not in open_refs and depth < _DEEPEST_EXPANSION:
            target = self._target(ref)
            if target is not None and self._expansions < _MOST_EXPANSIONS:
                self._expansions += 1
                siblings = {key: value for key, value in node.items() if key != "$ref"}
                return self.inline(target | siblings, (*open_refs, ref), depth + 1)
        return {
            key: value.lower()
            if key == "type" and value in _GEMINI_TYPES
            else self.inline(value, open_refs, depth + 1)
            for key, value in node.items()
            if key not in _DEFINITIONS or node.get(key) is not self._root.get(key)
        }

    def _target(self, ref: str) -> Json | None:
        if not ref.startswith("#/"):
            return None
        node: Any = self._root
        for step in ref[2:].split("/"):
            if isinstance(node, list):
                node = {str(index): item for index, item in enumerate(node)}
            node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
        return node if isinstance(node, dict) else None
