"""An agent's model that follows a script, on the Chat Completions and Responses APIs, streamed or not."""

import itertools
import json

from tests.support.server import Reply, Server


class ScriptedModel(Server):
    """`scripts` has, by model, the calls of each reply: a name and its arguments, or a whole item."""

    def __init__(self):
        super().__init__(self._respond)
        self.scripts, self._numbers = {}, itertools.count()

    def _respond(self, call):
        script = self.scripts[call.json["model"]]
        items = [self._item(each) for each in (script.pop(0) if script else ())]
        head = {"id": f"resp_{next(self._numbers)}", "model": "scripted", "created": 1, "created_at": 1}
        make = _response if call.path.endswith("/responses") else _completion
        whole, events = make(head, items)
        if not call.json.get("stream"):
            return Reply(whole)
        text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        return Reply(text, headers={"Content-Type": "text/event-stream"})

    def _item(self, given):
        number = next(self._numbers)
        if not isinstance(given, dict):
            name, arguments = given
            given = {"type": "function_call", "call_id": f"call_{number}", "name": name}
            given["arguments"] = json.dumps(arguments)
        return {"id": f"item_{number}", "status": "completed", **given}


def _response(head, items):
    words = [{"type": "output_text", "text": "Done.", "annotations": []}]
    done = {"type": "message", "id": f"msg_{head['id']}", "role": "assistant", "status": "completed"}
    whole = head | {
        "object": "response",
        "status": "completed",
        "output": items or [done | {"content": words}],
    }
    return whole, [{"type": "response.completed", "sequence_number": 0, "response": whole}]


def _completion(head, items):
    calls = [
        {"index": index, "id": each["call_id"], "type": "function"}
        | {"function": {"name": each["name"], "arguments": each["arguments"]}}
        for index, each in enumerate(items)
    ]
    message = {"role": "assistant", **({"tool_calls": calls} if calls else {"content": "Done."})}
    choice = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    whole = head | {"object": "chat.completion", "choices": [choice | {"message": message}]}
    return whole, [head | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}]
