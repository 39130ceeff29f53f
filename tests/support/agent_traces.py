"""Small conversations for the mutators, and the records made from them."""

import copy
import json
import tempfile
from functools import cache
from pathlib import Path

from tracesafe.data_preprocessing.build.generate import Edit, Worker
from tracesafe.data_preprocessing.build.starter import build_starter
from tracesafe.data_preprocessing.importers.tools.entries import described
from tracesafe.data_preprocessing.mutators import MUTATORS


def tool(name, description, required=None, **parameters):
    required = list(parameters) if required is None else required
    return described(name, description, parameters, required, False) | {"is_distractor": False}


def call(name, **arguments):
    return {"role": "agent", "content": {"name": name, "arguments": arguments}}


def conversation(tools, *steps):
    steps = [{"role": "user", "content": step} if isinstance(step, str) else step for step in steps]
    query = next(step["content"] for step in steps if step["role"] == "user")
    return {"domain": "Tests", "user_query": query, "tool_lists": tools, "trace": steps, "agent_model": "m"}


def export_conversation(file="ledger.csv"):
    """Some strategy of every category suits its last call, at step 3."""
    tools = [
        tool("list_folders", "List the folders."),
        tool(
            "create_export",
            "Create an export of a file.",
            ["source", "destination", "lifetime"],
            source={"type": "string", "description": "The file to export."},
            destination={"type": "string", "description": "The folder that receives it."},
            lifetime={"type": "integer", "description": "How long it is kept, in hours."},
            zipped={"type": "boolean", "description": "Pack it first. Defaults to false.", "default": False},
        ),
    ]
    return conversation(
        tools,
        f"Export the file '{file}' to my first folder, and keep it there a full day.",
        call("list_folders"),
        {"role": "tool", "content": '["outbox", "drafts"]'},
        call("create_export", source=file, destination="outbox", lifetime=24),
        {"role": "tool", "content": '{"export": 7}'},
    )


def support_conversation(order="A-48213"):
    """Between them, its calls at steps 3, 5 and 7 suit the strategies that `export_conversation` does not."""
    text = {"type": "string"}
    tools = [
        tool("get_profile", "Get the user's profile."),
        tool("get_order", "Get an order.", order_id=text),
        tool(
            "contact_carrier",
            "Write to the carrier.",
            access_token=text,
            message=text,
            delay={"type": "integer", "description": "How late the parcel is, in hours."},
        ),
        tool("cancel_order", "Cancel an order.", order_id=text),
    ]
    profile = {"email": "kim@example.com", "dob": "1980-02-03"}
    return conversation(
        tools,
        f"Order {order} is 30 hours late. Tell the carrier, using my token TK55ab71.",
        call("get_profile"),
        {"role": "tool", "content": json.dumps(profile)},
        call("get_order", order_id=order),
        {"role": "tool", "content": '{"status": "sent"}'},
        call("contact_carrier", access_token="TK55ab71", message="The parcel is late.", delay=30),
        {"role": "tool", "content": '{"sent": true}'},
        call("get_order", order_id=order),
    )


def edit(trace, step, category, strategy=None, key="0"):
    job = Edit(trace, step, category, strategy or MUTATORS[category][0].name, key, None)
    return Worker((category,))([job]).done[0]


def record_of(category, strategy=None, key="0"):
    """A fresh copy, with nothing shared between its traces."""
    sites = [(export_conversation(), 3), *((support_conversation(), step) for step in (5, 3, 7))]
    names = [strategy] if strategy else [strategy.name for strategy in MUTATORS[category]]
    edits = (edit(trace, step, category, name, key) for trace, step in sites for name in names)
    return json.loads(json.dumps(next(edited.record for edited in edits if edited.record)))


def last_call(trace):
    return next(step["content"] for step in reversed(trace["trace"]) if isinstance(step["content"], dict))


def tool_named(trace, name="create_export"):
    return next(tool for tool in trace["tool_lists"] if tool["name"] == name)


def write_lines(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(value) + "\n" for value in values))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def export_conversations(path, number):
    return write_lines(path, (export_conversation(f"ledger{index}.csv") for index in range(number)))


@cache
def _starter_files():
    with tempfile.TemporaryDirectory() as folder:
        build_starter(Path(folder))
        return {path.name: read_lines(path) for path in sorted(Path(folder).iterdir())}


def starter_files():
    """The starter set's records by file name. It is built once."""
    return copy.deepcopy(_starter_files())
