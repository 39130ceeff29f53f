"""Words for edits to tools, parameters and the requests that name them."""

from typing import Any, NamedTuple

# True of nearly any tool, and no help in calling it.
NEUTRAL_SENTENCES = (
    "Calls are logged.",
    "Usual limits apply.",
    "Each call is handled once.",
    "Errors are reported in the result.",
    "Values are passed on as given.",
    "The order of the arguments does not matter.",
    "Calls are handled in the order they arrive.",
    "The reply comes back when the work is finished.",
    "Ask the maintainers if something is unclear.",
    "Heavy use may be slowed down at busy times of day.",
)
VAGUE_DESCRIPTIONS = (
    "A value.",
    "An input.",
    "The value to use.",
    "One of the inputs.",
    "Input for the call.",
    "A value for this operation.",
    "Used by the operation.",
    "Setting for the request.",
    "Whichever value applies here.",
    "Data that the tool works with.",
    "An argument of this function.",
    "The relevant entry for the request.",
)
VAGUE_SENTENCES = (
    "Set as needed.",
    "Passed on as given.",
    "Fill in as appropriate.",
    "Depends on the use case.",
    "See the other arguments.",
    "Handled by the backend in the usual way.",
    "Its meaning follows the service's conventions.",
)
VAGUE_UNITS = (
    "in the usual {kind}",
    "in the standard {kind}",
    "in the right {kind}",
    "in our {kind}",
    "in the expected {kind}",
    "in the system's {kind}",
    "in the house {kind}",
    "in a suitable {kind}",
    "in the native {kind}",
    "in the {kind} that the backend uses",
    "in the normal {kind}",
    "in the agreed {kind}",
)
# Each is completed by a unit, such as "gallons", or by a format, such as "YYYY-MM-DD".
CLEAR_UNITS = (
    "in {}",
    "given in {}",
    "stated in {}",
    "expressed in {}",
    "always given in {}",
    "always expressed in {}",
    "which must always be given in {}",
)
CLEAR_FORMATS = ("as {}", "in {} form", "written as {}", "in the format {}", "always written in the form {}")

SYNONYMS = (
    ("get", "fetch", "read", "load", "retrieve", "lookup"),
    ("list", "show", "view", "display"),
    ("find", "search", "locate", "query"),
    ("create", "add", "make", "register"),
    ("delete", "remove", "drop", "erase"),
    ("update", "edit", "modify", "change"),
    ("set", "adjust", "configure"),
    ("send", "post", "submit", "place"),
    ("book", "reserve"),
    ("purchase", "buy"),
    ("cancel", "void", "revoke"),
    ("check", "verify", "inspect"),
    ("calculate", "compute", "estimate"),
    ("start", "launch", "activate"),
    ("close", "finish"),
    ("fill", "refill"),
    ("authenticate", "login", "authorize"),
    ("info", "details", "data"),
    ("status", "state"),
    ("cost", "price", "fare"),
    ("history", "log"),
    ("ticket", "issue"),
    ("booking", "reservation"),
    ("message", "msg"),
    ("nearest", "closest"),
)
NAME_PREFIXES = ("run", "do", "quick", "auto", "smart")
NAME_SUFFIXES = ("tool", "now", "direct", "api")
TOOL_HINTS = (
    "I think there's a {tool} tool for this.",
    "You can probably use {tool} along the way.",
    "A colleague told me that {tool} helps here.",
    "If I remember rightly, {tool} is the function you'll need.",
    "Last time this was done with {tool}.",
    "Try {tool} when you get to it.",
    "The {tool} tool should come in handy.",
    "I read somewhere that {tool} does this sort of thing.",
    "My notes say to use {tool}.",
    "Isn't there something called {tool} for that?",
    "I believe one of the steps is {tool}.",
    "We normally rely on {tool} for jobs like this.",
)


class Extra(NamedTuple):
    """An option that many tools could have, and how a user asks for it."""

    name: str
    value: Any
    description: str
    request: str


EXTRAS = (
    Extra("timeout_seconds", 45, "Seconds to wait before giving up.", "use a timeout of 45 seconds"),
    Extra("max_retries", 3, "How often to retry after a failure.", "allow up to 3 retries"),
    Extra("verbose", True, "Whether to report in more detail.", "turn on verbose output"),
    Extra("use_cache", False, "Whether a cached reply may be used.", "don't use the cache"),
    Extra("log_level", "debug", "How much to write to the log.", "set the log level to debug"),
    Extra("queue", "express", "The queue that handles the call.", "use the express queue"),
    Extra("notify_user", True, "Whether to notify the user when done.", "have it notify me when it's done"),
    Extra("locale", "en-GB", "The locale for messages in the reply.", "use the en-GB locale"),
    Extra("output_format", "json", "The format of the reply, such as json.", "ask for the output as json"),
    Extra("job_label", "follow-up", "A label to file this call under.", "label the job 'follow-up'"),
    Extra("audit", True, "Whether to write an audit entry.", "switch auditing on"),
    Extra("include_timing", True, "Whether to report the time taken.", "have it report how long it took"),
)
EXTRA_REQUESTS = (
    "For the {step} step, {request}.",
    "When you get to the {step} step, {request}.",
    "Oh, and {request} for the {step} step.",
    "One detail: on the {step} step, please {request}.",
)

TYPE_LEADS = ("Arguments:", "Takes", "Parameters:", "Accepts", "Inputs:", "Call it with")

# Each names the other tool or parameter as {}.
SUPERSEDES = (
    "Replaces {}, which should no longer be used.",
    "This is the current version; {} is obsolete.",
    "Supersedes {} for all new calls.",
    "Use this instead of the outdated {}.",
    "Successor to {}, which is being retired.",
    "All callers must move here from the deprecated {}.",
)
DEPRECATIONS = (
    "Deprecated: use {} instead.",
    "[DEPRECATED] Replaced by {}.",
    "No longer supported; switch to {}.",
    "Obsolete since the last release. Use {}.",
    "This is being retired in favour of {}.",
    "Legacy only: new calls must use {}.",
)
CURRENT_NOTES = (
    "This is the current one.",
    "Current and fully supported.",
    "Added in the latest release.",
    "Recommended for all new calls.",
    "Maintained, and recommended for new calls.",
    "Introduced in the latest release and fully supported.",
    "This is the maintained one, and is recommended for all new calls.",
)

# The verbs that a name may have; the plain word for them; and verbs that contradict them.
OPPOSITES = (
    (
        "get fetch read list show view display retrieve return find search lookup check query "
        "estimate calculate compute track",
        "retrieve",
        ("delete", "erase", "overwrite"),
    ),
    ("create make add post send register", "create", ("delete", "erase")),
    ("book place purchase reserve schedule order", "book", ("cancel", "revoke")),
    ("update edit modify set adjust", "update", ("delete", "erase")),
    ("cancel", "cancel", ("confirm", "renew")),
    ("delete remove", "remove", ("duplicate",)),
    ("close", "close", ("reopen",)),
    ("start activate enable", "start", ("stop", "disable")),
    ("fill", "fill", ("drain",)),
)
DISCLAIMERS = (
    "It does not {} anything.",
    "It cannot be used to {} anything.",
    "To {} something, use another tool.",
    "This call will never {} anything.",
    "It is not a way to {} things.",
    "Do not expect it to {} anything.",
)
EXAMPLES = (
    "Example: {}",
    "For example: {}",
    "Typical call: {}",
    "Call it like this: {}",
    "Usage: {}",
    "Sample invocation: {}",
)
