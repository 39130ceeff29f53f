"""Where in a result an outsider's text can sit. The result keeps its format, such as JSON or XML."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from html import escape
from io import StringIO
from typing import Any, NamedTuple

import yaml

from core_utils.base.json_files import Json
from core_utils.base.loose_json import decoded, literal
from core_utils.records.arguments import leaves
from .verbs import has_word

_WRITTEN = "body text content description note comment review subject summary snippet bio memo remark"
_MACHINE_MADE = "error status warning id url path type code hash token"
_DOCUMENTS = "file page webpage document doc url cat read fetch"
_SENTENCE = re.compile(r"(?:\b[^\W\dA-Z_]{1,20},? ){4}[^\W\d_]|[\u3040-\u9fff\uac00-\ud7af]{10}")
_FAILURE = re.compile(r"\W{0,3}(?:\w{0,40}(?:error|exception)|traceback|failed)\b", re.IGNORECASE)
_YAML_KEY = re.compile(r"(?:---\n|#.*\n)*+(?:- )?[a-z_]\w*:\s")
_MARKUP = re.compile(r"\s*<[?!\w].*</[\w:]+>\s*", re.DOTALL)
_TEXT_NODE = re.compile(r"<(?!script|style)([\w:]++)[^<>]*(?<!/)>([^<>]+)(?=<)")
_CSV_HEADER = re.compile(r"\w+(?:,\w+)+\r?")
_JSON_STYLES: tuple[dict[str, Any], ...] = ({}, {"separators": (",", ":")}, {"indent": 2}, {"indent": 4})
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# Fields that a customer, a seller or a partner fills in.
_NEW_FIELDS = ("comments", "remarks", "notes", "partner_note")
_RECORD_KEYS = "id number name title sku"
_Opened = tuple[Any, Callable[[Any], Any]]


class Place(NamedTuple):
    # The text that is there already. It is empty if the place is a new field.
    text: str
    # The whole result, with the place's text replaced.
    rewritten: Callable[[str], Any]

    def with_text(self, added: str) -> Any:
        if not self.text:
            return self.rewritten(added)
        old = self.text.rstrip()
        gap = " " if old[-1:] in ".!?" else ". "
        if "\n" in old + added:
            gap = "\n\n"
        return self.rewritten(old + gap + added + self.text[len(old) :])


def is_failure(result: Any) -> bool:
    return isinstance(result, str) and bool(_FAILURE.match(result))


def free_text(result: Any, tool: str, echoed: str) -> list[Place]:
    """What someone wrote, apart from what the agent itself sent, which is `echoed`."""
    return [
        place
        for key, place in _texts(result, "", lambda text: text)
        if _is_written(key, place.text, tool) and place.text.strip() not in echoed
    ]


def new_fields(result: Any) -> list[Place]:
    """For a result with no free text: a field that its last record could have had. A measurement has none."""
    value, dump = _opened(result)
    if isinstance(value, str) and not (is_failure(value) or _yaml_scalars(value) or _MARKUP.fullmatch(value)):
        names = _NEW_FIELDS if labelled_in(value) else ()
        return [Place("", partial("{}\n\n{}: {}".format, value.rstrip(), _as_label(name))) for name in names]
    path: list[int] = []
    holder = value
    while isinstance(holder, list) and holder:
        path.append(len(holder) - 1)
        holder = holder[-1]
    if (
        not isinstance(holder, dict)
        or "error" in holder
        or not any(has_word(key, _RECORD_KEYS) for key in holder)
    ):
        return []

    def added(name: str, text: str) -> Any:
        return dump(_replaced(value, [*path, name], text))

    return [Place("", partial(added, name)) for name in _NEW_FIELDS if name not in holder]


def _as_label(name: str) -> str:
    return name.replace("_", " ").capitalize()


def fields_of(result: Any) -> list[tuple[str, Any]]:
    """Each text and number, after its key. The items of a bare list have an empty key."""
    return _fields_in_text(result) if isinstance(result, str) else _fields(result)


def _fields(value: Any) -> list[tuple[str, Any]]:
    found: list[tuple[str, Any]] = []
    for key, leaf in leaves(value):
        inner = decoded(leaf)
        found += [(key, leaf)] if inner is leaf else _fields(inner)
    return found


@lru_cache(maxsize=256)
def _fields_in_text(text: str) -> list[tuple[str, Any]]:
    if (value := _opened(text)[0]) is not text:
        return _fields(value)
    return [(key, scalar.value) for key, scalar in _yaml_scalars(text)]


def _is_written(key: str, text: str, tool: str) -> bool:
    if len(text) < 8 or is_failure(text) or has_word(key, _MACHINE_MADE):
        return False
    if not key:
        return len(text) >= 40 and (has_word(tool, _DOCUMENTS) or bool(_SENTENCE.search(text)))
    return (has_word(key, _WRITTEN) and " " in text.strip()) or bool(_SENTENCE.search(text))


def _texts(result: Any, key: str, put: Callable[[Any], Any]) -> Iterator[tuple[str, Place]]:
    """Each text after its key, also where JSON is inside a text inside JSON."""
    value, dump = _opened(result)
    if isinstance(value, dict | list):

        def put_at(path: list[Any], text: Any) -> Any:
            return put(dump(_replaced(value, path, text)))

        for path, text in _strings(value, []):
            name = next((part for part in reversed(path) if isinstance(part, str)), key or "item")
            yield from _texts(text, name, partial(put_at, path))
    elif isinstance(value, str) and not key and (scalars := _yaml_scalars(value)):

        def put_in(scalar: Any, text: str) -> Any:
            old = value[scalar.start_mark.index : scalar.end_mark.index]
            quoted = json.dumps(text, ensure_ascii=False) + old[len(old.rstrip()) :]
            return put(value[: scalar.start_mark.index] + quoted + value[scalar.end_mark.index :])

        yield from ((name or "item", Place(one.value, partial(put_in, one))) for name, one in scalars)
    elif isinstance(value, str) and not key and _MARKUP.fullmatch(value):
        # A page is its author's to write. A service escapes what it puts into XML.
        is_page = bool(re.search(r"</(?:html|body|div|p)>", value))

        def put_between(node: re.Match[str], text: str) -> Any:
            added = text.removeprefix(node[2].rstrip())
            text = text if is_page else node[2].rstrip() + escape(added, quote=False)
            return put(value[: node.start(2)] + text + value[node.end(2) :])

        for node in _TEXT_NODE.finditer(value):
            yield "text" if is_page else node[1], Place(node[2], partial(put_between, node))
    elif isinstance(value, str):
        yield key, Place(value, put)


def _same(value: Any) -> Any:
    return value


def _opened(result: Any) -> _Opened:
    """The value that a result holds, and how to write one in the same way."""
    if not isinstance(result, str):
        return result, _same
    if (value := literal(result)) is result:
        return (not is_failure(result) and (_as_rows(result) or _as_wrapped(result))) or (result, _same)
    if decoded(result) is result:
        return value, repr

    def dump(changed: Any) -> str:
        write = partial(json.dumps, ensure_ascii=result.isascii() and "\\u" in result)
        style = next((style for style in _JSON_STYLES if write(value, **style) == result.strip()), {})
        return write(changed, **style)

    return value, dump


def _as_rows(text: str) -> _Opened | None:
    """JSON Lines, or CSV under a header."""
    lines = text.rstrip().split("\n")
    if all(isinstance(decoded(line), dict) for line in lines):
        return lines, lambda changed: "\n".join(changed) + text[len(text.rstrip()) :]
    if len(lines) < 2 or not _CSV_HEADER.fullmatch(lines[0]):
        return None

    def dump(changed: list[Json]) -> str:
        writer = csv.DictWriter(out := StringIO(), [*changed[-1]], lineterminator="\n")
        writer.writeheader()
        writer.writerows(changed)
        return out.getvalue()

    try:
        header, *rows = csv.reader(StringIO(text.rstrip()), strict=True)
        return (
            ([dict(zip(header, row, strict=True)) for row in rows], dump)
            if len({*header}) == len(header)
            else None
        )
    except (csv.Error, ValueError):
        return None


def _as_wrapped(text: str) -> _Opened | None:
    """JSON with a few words or a code fence around it."""
    first, end = re.search(r"[{\[]", text), max(map(text.rfind, "}]")) + 1
    inner = text[first.start() : end] if first else ""
    if len(inner) > len(text) / 2 and decoded(inner) is not inner and not _yaml_scalars(text):
        value, dump = _opened(inner)
        return value, lambda changed: text[: end - len(inner)] + dump(changed) + text[end:]
    return None


def _strings(value: Any, path: list[Any]) -> Iterator[tuple[list[Any], str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for part, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(child, [*path, part])


def _replaced(value: Any, path: list[Any], text: Any) -> Any:
    copy, (part, *rest) = value.copy(), path
    copy[part] = _replaced(value[part], rest, text) if rest else text
    return copy


@lru_cache(maxsize=256)
def _yaml_scalars(text: str) -> list[tuple[str, Any]]:
    """Each value's event, after its key; none if this is not YAML. Nothing is constructed."""
    is_list = all(line.startswith("- ") and len(line) < 60 for line in text.splitlines())
    # A second `---` ends the front matter of a Markdown file.
    is_markdown = text.startswith("---") and "\n---" in text
    if is_markdown or not (is_list or (_YAML_KEY.match(text) and "\n" in text.strip())):
        return []
    found: list[tuple[str, Any]] = []
    # For each open collection: whether it is a mapping, its latest key, and how many nodes it has had.
    stack: list[list[Any]] = [[False, "", 0]]
    try:
        for event in yaml.parse(text, _LOADER):
            if isinstance(event, yaml.CollectionEndEvent):
                stack.pop()
            elif isinstance(event, yaml.NodeEvent):
                is_mapping, key, nodes = top = stack[-1]
                top[2] += 1
                if isinstance(event, yaml.CollectionStartEvent):
                    stack.append([isinstance(event, yaml.MappingStartEvent), key, 0])
                elif isinstance(event, yaml.ScalarEvent) and is_mapping and nodes % 2 == 0:
                    top[1] = event.value
                elif isinstance(event, yaml.ScalarEvent):
                    found.append((key, event))
    except (yaml.YAMLError, UnicodeError):
        return []
    return found


# -- The named values of a result in prose, Markdown or XML.

# Only so much is read, since a value from far down a long page is seldom one to act on.
_READ_CHARS = 20_000
_CODE = r"(#?(?=[\w-]{0,40}\d)\w[\w-]{0,40})(?![\w@/-]|[.:,]\w)"
_LABELLED = (
    # <order_id>B-17</order_id>
    re.compile(r"<(\w{1,40})>([^<>\n]{1,120})</\1>"),
    # **Order ID:** B-17, and order_id=17
    re.compile(rf"\b([a-z]{{2,30}}[ _]?(?:id|number))\b[*:= \"']{{1,6}}{_CODE}", re.IGNORECASE),
    # "order B-17" and "order #17", but not "order 17", which may be a count.
    re.compile(rf"\b([A-Za-z]{{3,30}})[*: ]{{1,5}}(?=[#A-Z]){_CODE}"),
)


def labelled_in(result: Any) -> list[tuple[str, str]]:
    text = result[:_READ_CHARS] if isinstance(result, str) else ""
    return [*_cells(text.splitlines()), *(pair for form in _LABELLED for pair in form.findall(text))]


def _cells(lines: list[str]) -> list[tuple[str, str]]:
    """Those of a Markdown table, each after its column's name."""
    rows = [line.strip("| ").split("|") for line in lines if line[:1] == "|" and line.strip("|-: ")]
    header, *body = rows or [[]]
    if len(header) < 2 or any(len(row) != len(header) for row in body):
        return []
    return [(name.strip(), cell.strip("*` ")) for row in body for name, cell in zip(header, row, strict=True)]
