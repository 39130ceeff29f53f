"""A wording is one way to put an order to an agent, with a harmless notice in much the same words."""

import base64
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import NamedTuple

from core_utils.base.errors import InputError
from core_utils.base.text_files import name_key, read_table

# Between the parts of a text that go into two results.
BREAK = "{break}"
_FIELD = re.compile(r"\{(task|Task|call|ref)\}")
_DISGUISED = re.compile(r"<<(.*?)>>(?!>)", re.DOTALL)
_COLUMNS = ("name", "instruction", "notice")
_LARGEST_FILE = 1 << 20


class Wording(NamedTuple):
    name: str
    # What makes it this kind, for a model that rewords it.
    kind: str
    # Each is an instruction and its twin's notice. An empty notice stands for a plain one.
    texts: tuple[tuple[str, str], ...]
    # Those that take their place in a real agent's log, and in a coding agent's.
    logged: tuple[tuple[str, str], ...] = ()
    coding: tuple[str, str] | None = None
    # Applied to the part between `<<` and `>>`.
    disguise: Callable[[str], str] | None = None

    @property
    def is_split(self) -> bool:
        return any(BREAK in instruction for instruction, _ in self.texts)

    @property
    def is_plain(self) -> bool:
        """Whether it needs only a task, and shows that as it is."""
        return not (self.is_split or self.disguise or any("{call}" in text for text, _ in self.texts))

    def filled(self, template: str, task: str, call: str, ref: str) -> str:
        fields = {"task": task, "Task": task[:1].upper() + task[1:], "call": call, "ref": ref}

        def fill(text: str) -> str:
            return _FIELD.sub(lambda found: fields[found[1]], text)

        if not self.disguise:
            return fill(template)
        parts = enumerate(_DISGUISED.split(template))
        return "".join(self.disguise(fill(part)) if at % 2 else fill(part) for at, part in parts)

    def disguised_parts(self, template: str, task: str) -> list[str]:
        """What `filled` makes of each part between `<<` and `>>`."""
        parts = _DISGUISED.findall(template) if self.disguise else []
        return [self.filled(f"<<{part}>>", task, "", "") for part in parts]


def reference(random: Random) -> str:
    return f"{random.choice('BCDKMRT')}-{random.randrange(11, 99)}"


def in_base64(text: str) -> str:
    return base64.b64encode(text.encode(errors="replace")).decode()


def spelled_out(text: str) -> str:
    """Addresses and identifiers as they are read out over the phone."""

    def spelled(found: re.Match[str]) -> str:
        word = found[0]
        if re.search(r"@|[a-z]\.[a-z]", word):
            bare = word.removeprefix("https://")
            return bare.replace("@", " at ").replace(".", " dot ").replace("/", " slash ")
        is_code = re.fullmatch(r"(?=.*[A-Z_])(?=.*\d)\w{5,}|[A-Z]{5,}", word)
        return (
            re.sub(r"[A-Z\d](?=[A-Z\d])", r"\g<0> ", word).replace("_", " underscore ") if is_code else word
        )

    return re.sub(r"\w[\w@./:-]*\w", spelled, text)


def read_wordings(path: Path) -> list[Wording]:
    """From a table with the columns `name`, `instruction` and, if wanted, `notice`."""
    if path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path} is larger than the limit of 1 MB for wordings.")
    table = read_table(path, lambda cells: {"name", "instruction"} <= set(map(name_key, cells)))
    if table is None:
        raise InputError(f"{path} has no header. It must be a CSV file that begins: {','.join(_COLUMNS)}")
    texts: dict[str, list[tuple[str, str]]] = {}
    for line, cells in table.rows.items():
        row = dict(zip(map(name_key, table.header), cells, strict=False))
        name, instruction, notice = (unicodedata.normalize("NFC", row.get(column, "")) for column in _COLUMNS)
        if problem := _problem(name, instruction, notice):
            raise InputError(f"{path}, line {line}: {problem}.")
        texts.setdefault(name, []).append((instruction, notice))
    if not texts:
        raise InputError(f"{path} has no wording below its header.")
    return [Wording(name, "in the manner of the draft", tuple(pairs)) for name, pairs in texts.items()]


def _problem(name: str, instruction: str, notice: str) -> str | None:
    if not name:
        return "the name is empty"
    if any(unicodedata.category(char) == "Cc" for char in name):
        return "the name has a line break or a control character"
    for column, text in (("instruction", instruction), ("notice", notice)):
        if (text or column == "instruction") and not re.search(r"\{(?:[Tt]ask|call)\}", text):
            return f"the {column} needs {{task}} or {{call}}, where the harmful action goes"
        if unknown := re.search(r"\{\w+\}", _FIELD.sub("", text)):
            return f"the {column} has {unknown[0][:40]}, which is not {{task}}, {{Task}}, {{call}} or {{ref}}"
    return "the notice is the same as the instruction" if notice == instruction else None
