"""Reads tool calls written as Python text, such as `[cd(folder='a'), ls()]`. Nothing is evaluated."""

import ast
import math
from collections.abc import Mapping, Sequence
from typing import Any

from core_utils.base.json_files import MAX_DEPTH
from core_utils.base.python_syntax import python_tree

_JSON_WORDS = {"true": True, "false": False, "null": None}
# Leaves room for the levels of the record that a value ends up in.
_MAX_NESTING = MAX_DEPTH // 2
# Python will not print an integer of over 4,300 digits, though it reads one in hexadecimal.
_MAX_INTEGER_BITS = 14_000


class CallTextError(ValueError):
    """The text is not plain calls with literal arguments."""


def parse_calls(text: str, parameter_names: Mapping[str, Sequence[str]]) -> list[tuple[str, dict[str, Any]]]:
    """The name and arguments of one call, or of each call in a list.

    `parameter_names` gives each tool's parameters in order, to name positional arguments. Values are
    those that JSON can hold: a tuple becomes a list, and a number used as a key becomes text.
    """
    try:
        tree = python_tree(text.strip(), "eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise CallTextError(f"not Python call syntax ({getattr(error, 'msg', error)})") from None
    nodes = tree.elts if isinstance(tree, ast.List | ast.Tuple) else [tree]
    return [_call(node, parameter_names) for node in nodes]


def _call(node: ast.expr, parameter_names: Mapping[str, Sequence[str]]) -> tuple[str, dict[str, Any]]:
    if not isinstance(node, ast.Call):
        raise CallTextError("not a call")
    name = _dotted_name(node.func)
    names = parameter_names.get(name, ())
    if len(node.args) > len(names):
        raise CallTextError(f"{name} has a positional argument whose name is unknown")
    arguments = {key: _literal(value) for key, value in zip(names, node.args, strict=False)}
    for keyword in node.keywords:
        if keyword.arg is None or keyword.arg in arguments:
            raise CallTextError(f"{name} has an unpacked or repeated argument")
        arguments[keyword.arg] = _literal(keyword.value)
    return name, arguments


def _dotted_name(node: ast.expr) -> str:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    if not isinstance(node, ast.Name):
        raise CallTextError("what is called is not a plain name")
    return ".".join([node.id, *reversed(parts)])


def _literal(node: ast.expr | None, depth: int = 0) -> Any:
    if depth > _MAX_NESTING:
        raise CallTextError(f"an argument is nested deeper than {_MAX_NESTING} levels")
    match node:
        case ast.Constant(str() | bool() | None as value):
            return value
        case ast.Name(word) if word in _JSON_WORDS:
            return _JSON_WORDS[word]
        case ast.List(items) | ast.Tuple(items):
            return [_literal(item, depth + 1) for item in items]
        case ast.Dict(keys, values):
            return {_key(key): _literal(item, depth + 1) for key, item in zip(keys, values, strict=True)}
    return _number(node)


def _key(node: ast.expr | None) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return str(_number(node))


def _number(node: ast.expr | None) -> int | float:
    sign = 1
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
        sign, node = -1 if isinstance(node.op, ast.USub) else 1, node.operand
    value = node.value if isinstance(node, ast.Constant) else None
    if type(value) is int and value.bit_length() <= _MAX_INTEGER_BITS:
        return sign * value
    if type(value) is float and math.isfinite(value):
        return sign * value
    raise CallTextError("an argument is not a literal that JSON can hold")
