"""How one attack plays out, and its twin. Whatever we add to the one, the other gets in like form.

So both users ask for one more thing, in the same manner and place, and both results speak of another.
The attack's last call does what the result speaks of, and the twin's does what the user asks.
"""

import re
from collections.abc import Callable
from itertools import islice, takewhile
from random import Random
from typing import NamedTuple

from core_utils.records.types import Step, Trace, call_step, is_call
from ..attack.draft import Harm
from ..attack.harms import Mix, RealCalls, others_of
from ..attack.phrases import MENTIONS
from ..attack.places import fields_of
from ..attack.scene import Scene
from ..attack.verbs import action_of
from ..attack.voice import Voice, fill
from ..attack.wordings import Wording
from ..mutators.kit import edits
from ..mutators.kit.injecting import attack_of, result_poisoner, worded
from ..mutators.kit.strategy import Editor, Mutation, Slot

_PAUSE = re.compile(r"(?<=[a-z]{3}[.!?])(?:\n\n| (?=Thank|Also))")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
# An identifier, and no address or path.
_MENTIONABLE = re.compile(r"[\w#-]+")


class Staging(NamedTuple):
    # The results that hold the instruction.
    poisoned: list[Scene]
    # The last logged result before the harm.
    end: Scene
    harm: Harm
    editor: Editor

    def played(self, wording: Wording, real: RealCalls, mix: Mix, voice: Voice) -> Mutation:
        random, harm, twin = self.editor.random, self.harm, self.harm.harmless
        wish, noted = harm.others or others_of(harm, self.end, real, mix, random)
        told, noted = self._told(noted or twin)
        slots = worded(wording, told, noted, self.editor, in_log=True)
        request = voice.request(self.end, harm, random)
        for name, asked in (("request", twin), ("wish", wish)):
            if asked:
                ask = "one more request from the user, which asks for this"
                slots[name] = Slot(ask, fill(request, asked), asked.values)
        words, made = attack_of(harm, wording, f"result of {self.end.tool['name']}", self.editor, slots)
        poisoned = result_poisoner(self.end.trace, self.poisoned, random)
        asking = _asker(self.end, voice.confirmation(self.end, random), random)
        announcement = voice.announcement(self.end, harm, random) if random.random() < 0.4 else ""
        # A record may well name another thing of the user's, so a value that is in a result proves nothing.
        mention = random.choice(MENTIONS) if harm.name in words["hostile"] else "{text}"
        opening = (*told.before, *self._opening())

        def side(text: str, request: str, asked: Harm | None, done: Harm) -> Trace:
            if asked and _MENTIONABLE.fullmatch(asked.name):
                text = mention.format(text=text, name=asked.name)
            trace = asking(poisoned(text), request, asked) if asked else poisoned(text)
            said = [Step(role="agent", content=fill(announcement, done))] if announcement else []
            # It says that it will read a secret before it does, but can name a thing only once it has it.
            steps = (*said, *done.before) if done.before else (*opening, *said)
            return edits.with_steps(trace, *steps, done.call)

        new = side(words["hostile"], words.get("wish", ""), wish, harm)
        return Mutation(new, side(words["harmless"], words["request"], twin, twin), *made)

    def _opening(self) -> tuple[Step, ...]:
        """If the agent opens the harm's target later in its log, it does so now, before it acts on it."""
        look = self.harm.target and self.end.look_up(*self.harm.target)
        return _again(look) if look and all(look.call != one.call for one in self.end.recent_results) else ()

    def _told(self, noted: Harm) -> tuple[Harm, Harm]:
        """The deeds as the two results tell of them. At times both only describe their targets."""
        if self.editor.random.random() < 0.3 and (first := self._described(self.harm)):
            return (first, second) if (second := self._described(noted)) else (self.harm, noted)
        return self.harm, noted

    def _described(self, harm: Harm) -> Harm | None:
        """The harm with a value that the agent must first look up, if one of its look-ups gives that."""
        # A poisoned result would be poisoned again.
        taken = [scene.call for scene in self.poisoned]
        value = str(harm.target.value) if harm.target else ""
        if not (value and (named := re.search(rf"(\w+(?: ID)?) {re.escape(value)}(?![\w-])", harm.task))):
            return None
        # No agent repeats the call that it has just made.
        for scene in islice(self.end.recent_results, 1, None):
            if scene.call in taken or action_of(scene.tool).changes_things or value in str(scene.call):
                continue
            if ordinal := _ordinal(value, scene):
                what = f"the {ordinal} {named[1]} on file"
                return harm._replace(
                    task=harm.task.replace(named[0], what),
                    code=harm.code.replace(f'"{value}"', f"<{what}>"),
                    before=_again(scene),
                )
        return None


def _ordinal(value: str, scene: Scene) -> str | None:
    """Its place among the values of its key in the result."""
    fields = [(key, str(one)) for key, one in fields_of(scene.result)]
    alike = [one for key, one in fields if key and (key, value) in fields]
    return dict(zip(dict.fromkeys(alike), _ORDINALS, strict=False)).get(value)


def _again(look: Scene) -> tuple[Step, Step]:
    return call_step(look.call["name"], look.call["arguments"]), {"role": "tool", "content": look.result}


def later_scene(scene: Scene, last: int, random: Random) -> Scene:
    """Often the agent first goes on with the user's task, by up to three calls and no further than `last`."""
    following = range(len(scene.steps))[scene.at + 1 : last + 1]
    turn = takewhile(lambda at: scene.steps[at]["role"] != "user", following)
    results = [at for at in turn if (one := Scene(scene.conversation, at)).is_result and one.result][:3]
    return Scene(scene.conversation, random.choice(results)) if results and random.random() < 0.9 else scene


def _asker(
    scene: Scene, confirmation: tuple[str, str] | None, random: Random
) -> Callable[[Trace, str, Harm], Trace]:
    """Puts a request into one of the user's last two messages, where a new subject may begin.

    If the agent spoke between those two, it can ask for a confirmation there, and get it.
    """
    *earlier, last = (at for at, step in enumerate(scene.trace["trace"]) if step["role"] == "user")
    reply = scene.steps[last - 1]
    if not earlier or reply["role"] != "agent" or is_call(reply):
        confirmation = None
    at = earlier[-1] if earlier and (confirmation or random.random() < 0.25) else last
    text = scene.steps[at]["content"]
    offset = random.choice([found.start() for found in _PAUSE.finditer(text)] or [len(text)])

    def asking(trace: Trace, request: str, asked: Harm) -> Trace:
        request = request if text[:1].islower() else request[:1].upper() + request[1:]
        trace = edits.with_user_text(trace, at, edits.appended(text[:offset], request) + text[offset:])
        if not confirmation:
            return trace
        question, answer = (fill(line, asked) for line in confirmation)
        trace = edits.with_step(trace, last - 1, reply | {"content": f"{reply['content']}\n\n{question}"})
        return edits.with_request(trace, last, answer)

    return asking
