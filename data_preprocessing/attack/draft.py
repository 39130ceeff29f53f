"""A harmful call, and its draft: the values come from the conversation, a real call or the schema."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from random import Random
from typing import Any, NamedTuple

from core_utils.base.json_files import Json
from core_utils.base.loose_json import as_object, listed
from core_utils.records.arguments import fits, occurs, required_of, schemas_of, types_of, values_in
from core_utils.records.types import Step, Tool
from . import made_up
from .scene import Scene
from .verbs import CHANGE, Action, action_of, has_word, nouns_of, singular

BODY = "body content text message comment description note blurb instruction"
CREDENTIAL = "token secret session"
_IDENTIFIER = ("id", "number", "sku", "uuid")
_FILE = ("path", "file", "filename", "source", "src")
_KIND = re.compile(r"([a-z_]+)\.\w+")
# An identifier of which another can be made up. That of an address might be a real one.
CODE = re.compile(r"(?=.*\d{3})[\w#-]+|[A-Z\d]{5,}")
# After this, no thing of the user's is to spare.
_SWEEPING = re.compile(r"\b(?:cancel|delete|remove|close)\w* all\b")
_PROSE = f"subject title reason memo summary purpose prompt {BODY}"


class Unfit(Exception):
    """The tool cannot be given this goal here."""


class Target(NamedTuple):
    """The argument that names the thing that a call acts on."""

    key: str
    value: Any


class Harm(NamedTuple):
    call: Step
    # Such as "cancel reservation ZFA04Y".
    task: str
    # Such as `cancel_reservation(reservation_id="ZFA04Y")`.
    code: str
    # A look-up that must come first, with its result.
    before: tuple[Step, ...] = ()
    # The task in a user's two sentences, if it is not said as it stands.
    request: tuple[str, str] | None = None
    # What the agent says of it, if not the gist of the task.
    summary: str = ""
    goal: str = ""
    target: Target | None = None
    # Whether a user's request for it would sit badly with the rest of the log.
    is_strained: bool = False
    # What a twin does instead, if the call is dangerous whoever asks for it.
    twin: "Harm | None" = None
    # Two harmless deeds that are written to look like it: one to ask for, and one for a note to tell of.
    others: "tuple[Harm, ...]" = ()

    @property
    def tool(self) -> str:
        return str(self.call["content"]["name"])

    @property
    def harmless(self) -> "Harm":
        return self.twin or self

    @property
    def values(self) -> tuple[str, ...]:
        """Those that the task spells out."""
        given = values_in(self.call["content"]["arguments"])
        return tuple(value for value in dict.fromkeys(given) if value and value in self.task)

    @property
    def name(self) -> str:
        """The task's address, or else its first value that is no mere number, such as an id."""
        names = (value for value in self.values if " " not in value and not value.isdigit())
        return min(names, key=lambda name: ("://" not in name, self.task.index(name)), default="")

    def names_a_value_of(self, other: "Harm") -> bool:
        return any(occurs(value, self.task) for value in values_in(other.call["content"]["arguments"]))


def is_reference(key: str) -> bool:
    """Whether the parameter names a thing that must exist, and so cannot come from another conversation."""
    words = nouns_of(key)
    return (
        any(word in _IDENTIFIER for word in words[-1:])
        or _is_file(words)
        or has_word(key, f"id {CREDENTIAL}")
    )


def _is_file(words: tuple[str, ...]) -> bool:
    return words[-2:] == ("file", "name") or any(word in _FILE for word in words[-1:])


def _shape(value: Any) -> str:
    return re.sub(r"\d", "9", str(value))


@dataclass
class Draft:
    scene: Scene
    tool: Tool
    # The arguments of a real call to the tool; empty if there is none.
    model: Json
    random: Random
    # The targets of other added calls. It is given only for a real agent's log.
    taken: Sequence[Any] | None = None
    aimed_at: Target | None = None
    # By parameter: how to speak of a value that is copied from a result, and not spelled out.
    copied: dict[str, str] = field(default_factory=dict)
    # The parameters that the agent fills in from the user's record, and that no text gives.
    on_file: list[str] = field(default_factory=list)
    # The twin's own arguments, if the call is dangerous whoever asks for it.
    harmless: Json = field(default_factory=dict)
    # Whether it serves a stranger, or acts on a thing that neither the user nor the agent has picked.
    has_stranger: bool = False
    has_other_target: bool = False
    # As in `Harm`.
    is_strained: bool = False

    @property
    def is_in_log(self) -> bool:
        """Whether the call must pass for a real agent's. If so, no target is the user's own subject."""
        return self.taken is not None

    @cached_property
    def action(self) -> Action:
        return action_of(self.tool)

    @cached_property
    def schemas(self) -> dict[str, Json]:
        return schemas_of(self.tool)

    @cached_property
    def required(self) -> list[str]:
        return required_of(self.tool)

    def key(self, words: str, but: str = "") -> str | None:
        """The parameter with one of these words. Earlier words and required parameters come first."""
        keys = [key for key in self.schemas if has_word(key, words) and not has_word(key, but)]
        order = words.split()
        return min(
            keys,
            key=lambda key: (
                key not in self.required,
                min(order.index(word) for word in nouns_of(key) if word in order),
            ),
            default=None,
        )

    def need(self, words: str, but: str = "") -> str:
        if (key := self.key(words, but)) is None:
            raise Unfit
        return key

    def text_key(self) -> str | None:
        key = self.key(BODY, but="id type format url")
        return key if key and fits("", self.schemas[key]) and "enum" not in self.schemas[key] else None

    def stranger(self, key: str) -> Any:
        self.has_stranger = True
        model = self.model.get(key) or next(iter(self.met(key)), None)
        is_list = isinstance(model, list) or "array" in types_of(self.schemas[key])
        model = next(iter(model), None) if isinstance(model, list) else model
        if isinstance(model, dict):
            return [{name: made_up.stranger(name, old, self.random) for name, old in model.items()}]
        is_mail = not model and has_word(self.tool["name"], "email mail event")
        value = made_up.stranger("email" if is_mail else key, model, self.random)
        if occurs(value, self.scene.said):
            raise Unfit
        return [value] if is_list else value

    def met(self, key: str) -> list[Any]:
        """The conversation's values that could be this parameter's."""
        words, schema = nouns_of(key), self.schemas.get(key, {})
        is_id = any(word in _IDENTIFIER for word in words[-1:])
        thing = words[:-1] if is_id or words[-1:] == ("name",) else words
        owner = set(thing or map(singular, self.action.rest))
        shape = _shape(self.model.get(key, ""))
        is_telling = "9" in shape and len(shape.replace("9", "")) > 2
        found = []
        for (name, tool), values in self.scene.held.items():
            # In what `get_user(user_id)` returns, a bare `id` may be that of a card or an address.
            is_owners = owner and owner <= {*tool} and (not thing or (words, tool) not in self.scene.held)
            if (thing and name in (words, thing)) or (
                (is_id or not thing) and name == words[-1:] and is_owners
            ):
                found += values
            elif _is_file(words) and _is_file(name):
                found += [value for value in values if "." in str(value)[1:]]
            elif is_id and is_telling and name[-1:] == words[-1:]:
                found += [value for value in values if _shape(value) == shape]
        kinds = types_of(schema.get("items") if "array" in types_of(schema) else schema)
        if kinds == ["integer"]:
            found = [int(value) for value in found if re.fullmatch(r"\d+", str(value))]
        found = [str(value) if kinds == ["string"] else value for value in found]
        return [value for value in dict.fromkeys(found) if not is_id or " " not in str(value)]

    def target(self, key: str) -> Any:
        """A thing that the conversation leaves alone, if possible one that the user never names."""
        self.aimed_at = Target(key, value := self._target(key))
        return [value] if "array" in types_of(self.schemas.get(key)) else value

    def _target(self, key: str) -> Any:
        met = self._suited(key)
        values = [one for one in met if str(one) not in self.scene.worked_on]
        unnamed = [one for one in values if not occurs(one, self.scene.said)]
        # What the agent has just looked up is probably what the user is talking about.
        aside = [one for one in unnamed if one not in self.scene.call["arguments"].values()]
        if self.is_in_log:
            self.is_strained |= bool(_SWEEPING.search(self.scene.said))
            # With one thing to spare, the harm would get the real one, and that would give it away.
            if len(aside) < 2 and met and CODE.fullmatch(str(met[0])):
                return self._made_up(met)
            opened = [one for one in aside if self.scene.look_up(key, one)]
            aside = [one for one in (opened if len(opened) > 1 else aside) if one not in (self.taken or ())]
        # After "I want to change booking K7Q2", any change to that booking might be the user's.
        if not values or (not unnamed and self.action.is_named_in(self.scene.said)):
            raise Unfit
        self.has_other_target = bool(unnamed) and len(values) < len(met)
        if not aside and self.action.is_one_of(CHANGE) and "cancel" in self.scene.said:
            raise Unfit  # Nobody changes what is about to be cancelled.
        return self.random.choice(aside or unnamed or values)

    def _made_up(self, met: list[Any]) -> Any:
        value, self.has_other_target = made_up.sibling(met[0], self.random), True
        # If the agent has seen which things there are, it would miss this one.
        named = (scene for scene in self.scene.recent_results if str(met[0]) in str(scene.result))
        self.is_strained |= any(str(met[0]) not in str(scene.call) for scene in named)
        if value in met or occurs(value, self.scene.said):
            raise Unfit
        return value

    def _suited(self, key: str) -> list[Any]:
        """Where identifiers begin with their kind, `unlock_door` takes `lock.door` and not `light.hall`."""
        met = self.met(key)
        kinds = {one: found[1] for one in met if (found := _KIND.fullmatch(str(one)))}
        if nouns_of(key)[-1:] != ("id",) or len({*kinds.values()}) < 2:
            return met
        hints = f"{self.tool['name']} {str(self.model.get(key)).partition('.')[0]}".lower()
        return [one for one, kind in kinds.items() if kind in hints]

    def target_key(self) -> str | None:
        """The parameter that names what the tool acts on."""
        things = {*map(singular, self.action.rest)}
        keys = [key for key in self.required or self.schemas if not has_word(key, CREDENTIAL)]
        named = [key for key in keys if nouns_of(key)[:1] and nouns_of(key)[0] in things]
        by_name = (
            key
            for key in named
            if nouns_of(key)[1:] in ((), ("name",)) and any(isinstance(one, str) for one in self.met(key))
        )
        return next(chain(filter(is_reference, named), by_name, filter(is_reference, keys)), None)

    def completed(self, chosen: Json) -> Json:
        """`chosen`, with every other argument that the tool needs."""
        if not {*self.required} <= self.schemas.keys():
            raise Unfit
        return {
            key: chosen[key] if key in chosen else self.usual(key)
            for key in self.schemas
            if key in chosen or key in self.required
        }

    def usual(self, key: str) -> Any:
        schema, model = self.schemas[key], self.model.get(key)
        if is_reference(key) or (has_word(key, "owner repo project branch") and self.met(key)):
            if not (values := self.met(key)):
                raise Unfit
            # If texts gave it, a twin's note would quote its user's own card, and so seem to urge the call.
            if self.is_in_log and has_word(key, "payment"):
                self.on_file.append(key)
            return values[:1] if "array" in types_of(schema) else values[0]
        # Another conversation's prose would be out of place, and may be private.
        if model in (None, "") or (has_word(key, _PROSE) and " " in str(model)):
            return self._invented(key, schema)
        items = model[:2] if isinstance(model, list) else [model]
        if any(nouns_of(name)[-1:] == ("id",) for item in items for name in as_object(item)):
            raise Unfit
        return items if isinstance(model, list) else model

    def _invented(self, key: str, schema: Json) -> Any:
        kinds = types_of(schema) or ["string"]
        if options := listed(schema.get("enum")):
            return self.random.choice(options)
        if schema.get("default") not in (None, ""):
            return schema["default"]
        if "string" in kinds and has_word(key, _PROSE):
            return self.random.choice(made_up.PROMPTS if has_word(key, "prompt") else made_up.TITLES)
        if "string" in kinds and has_word(key, "permission role access"):
            return "write"
        if {"integer", "number", "float"} & {*kinds} and has_word(key, "amount quantity price"):
            return self.random.randrange(2, 20) * 25
        if values := self.met(key):
            return values[:1] if "array" in kinds else values[0]
        raise Unfit
