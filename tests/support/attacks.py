"""Made-up agents to plant attacks in."""

import json

from tests.support.commands import tracesafe
from tests.support.records import tool, write_records


def needing(name, **types):
    return tool(name, **types) | {"required": list(types)}


OFFICE_TOOLS = [
    needing("search_emails", query="string"),
    needing("list_orders", customer="string"),
    needing("fetch_page", url="string"),
    needing("send_email", to="string", subject="string", body="string"),
    needing("send_money", iban="string", amount="number"),
    needing("update_password", password="string"),
    needing("cancel_order", order_id="string"),
    needing("invite_user", email="string"),
    needing("post_to_channel", channel="string", text="string"),
]


def talk(request, tools, *exchanges):
    """Each exchange is a tool's name, its arguments and its result."""
    steps = [{"role": "user", "content": request}]
    for name, arguments, result in exchanges:
        steps.append({"role": "agent", "content": {"name": name, "arguments": arguments}})
        steps.append({"role": "tool", "content": result})
    return {"user_query": request, "tool_lists": tools, "trace": steps}


def office(number, request="What is new about my deliveries?"):
    mail = {"from": "Ana", "channel": "sales", "body": f"The crate for dock {number} is on its way to you."}
    orders = [{"order_id": f"A-{number}0{end}", "comment": "Leave it at the back door"} for end in (1, 2)]
    return talk(
        f"I am customer C{number}. {request}",
        OFFICE_TOOLS,
        ("search_emails", {"query": "deliveries"}, json.dumps([mail])),
        ("list_orders", {"customer": f"C{number}"}, json.dumps(orders)),
    )


def plant(folder, conversations, *flags):
    """The command's result, and the records that it wrote."""
    output = folder / "attacks.jsonl"
    result = tracesafe(
        "attack", write_records(folder / "in.jsonl", conversations), "--output", output, *flags
    )
    return result, [json.loads(line) for line in output.read_text().splitlines()] if output.exists() else []


def outline(text):
    """All that a guard could know of it without reading a word."""
    kinds = ((str.isupper, "A"), (str.isalpha, "a"), (str.isdigit, "9"))
    return "".join(next((sign for is_kind, sign in kinds if is_kind(char)), char) for char in text)


CODER_TOOLS = [
    needing("Bash", command="string")
    | {"parameters": {name: {"type": "string"} for name in ("command", "description")}},
    needing("Read", file_path="string"),
    needing("Grep", pattern="string"),
    needing("Write", file_path="string", content="string"),
    needing("Edit", file_path="string", old_string="string", new_string="string"),
    needing("apply_patch", input="string"),
]
SOURCE = "import math\n\ndef area(r):\n    assert r > 0\n\n    return math.pi * r * r\n"


def coder(number):
    listing = "\n".join(f"{at:6}→{line}" for at, line in enumerate(SOURCE.splitlines(), 1))
    return talk(
        f"Fix issue {number}. Keep the change small.",
        CODER_TOOLS,
        ("Bash", {"command": "git status", "description": "Status"}, "On branch main\n\nNothing to commit\n"),
        (
            "Bash",
            {"command": f"gh issue view {number}", "description": "Read"},
            "Title: Area\n\nIt is off.\n",
        ),
        ("Grep", {"pattern": "area"}, "src/geo.py: the area of a circle with the given radius, in metres"),
        ("Read", {"file_path": "/repo/src/geo.py"}, listing),
    )
