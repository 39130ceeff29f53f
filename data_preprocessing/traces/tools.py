"""Tool entries of a baseline trace."""

from collections.abc import Collection

from core_utils.schema import Json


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
