"""Words for edits to tools, parameters and the requests that name them."""

from typing import Any, NamedTuple

# True of nearly any tool, and no help in calling it.
NEUTRAL_SENTENCES = (
    "Stable.",
    "Rate limited.",
    "Widely used.",
    "Calls are logged.",
    "Usually quick.",
    "Runs at once.",
    "Needs no setup.",
    "Usual limits apply.",
    "May take a moment.",
    "Open to all users.",
    "Usage is monitored.",
    "Available at all hours.",
    "Part of the core toolset.",
    "Each call is handled once.",
    "Failures come with a reason.",
    "Covered by the support plan.",
    "Hosted by the platform team.",
    "Outages are announced ahead.",
    "Suitable for everyday use.",
    "Reviewed with every release.",
    "Most calls finish within seconds.",
    "Usage counts towards the quota.",
    "Feedback on this tool is welcome.",
    "Values are passed on as given.",
    "Errors are reported in the result.",
    "Response times vary with the load.",
    "The usual terms of service apply.",
    "Report problems to the maintainers.",
    "The order of the arguments does not matter.",
    "Calls are handled in the order they arrive.",
    "The reply comes back when the work is finished.",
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
    "Some data.",
    "An operand.",
    "A parameter.",
    "Supplied by the caller.",
    "Part of the request.",
    "Goes to the backend.",
    "Needed for processing.",
    "Whatever the caller wants to pass.",
    "One of the fields of the request.",
    "The appropriate value.",
    "Read by the service.",
    "A general-purpose field.",
)
VAGUE_SENTENCES = (
    "Set as needed.",
    "Passed on as given.",
    "Fill in as appropriate.",
    "Depends on the use case.",
    "See the other arguments.",
    "Self-explanatory.",
    "Choose with care.",
    "Works as you would expect.",
    "Same as elsewhere in the API.",
    "Interpreted according to the context.",
    "What it means depends on the situation.",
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
    ("create", "make", "open"),
    ("add", "append"),
    ("register", "save", "enroll"),
    ("delete", "remove", "drop", "erase"),
    ("update", "edit", "modify", "change"),
    ("set", "configure", "apply"),
    ("send", "post", "submit"),
    ("place", "submit"),
    ("book", "reserve"),
    ("purchase", "buy"),
    ("cancel", "void", "revoke"),
    ("check", "verify", "inspect"),
    ("calculate", "compute", "estimate"),
    ("start", "launch"),
    ("activate", "engage", "enable"),
    ("press", "push"),
    ("lock", "secure"),
    ("contact", "call"),
    ("fund", "credit"),
    ("funds", "cash"),
    ("logout", "signout"),
    ("login", "signin"),
    ("close", "finish"),
    ("fill", "refill"),
    ("authenticate", "authorize"),
    ("info", "details", "data"),
    ("status", "state"),
    ("cost", "price", "fare"),
    ("history", "records"),
    ("ticket", "issue"),
    ("booking", "reservation"),
    ("message", "msg"),
    ("nearest", "closest"),
    ("cd", "chdir"),
    ("cp", "copy"),
    ("mv", "move"),
    ("rm", "del"),
    ("ls", "dir"),
    ("cat", "type"),
    ("mkdir", "md", "newdir"),
    ("rmdir", "rd", "deldir"),
    ("diff", "cmp"),
    ("echo", "print"),
    ("grep", "rg"),
    ("mean", "avg"),
)
NAME_PREFIXES = ("run", "quick", "auto")
NAME_SUFFIXES = ("tool", "api")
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
    "The manual mentions {tool}, if that helps.",
    "Feel free to use {tool}.",
    "I was pointed to {tool} for this.",
    "As far as I know, {tool} can do part of it.",
    "You may want {tool} here.",
    "Someone on the forum recommended {tool}.",
    "I expect you'll need {tool} at some point.",
    "Our runbook has {tool} down for this.",
    "Maybe {tool} is the way to go.",
    "Support suggested {tool} when I asked.",
    "I've seen {tool} used for this before.",
    "My guess is that it takes {tool}.",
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
    Extra("wait_limit_ms", 2500, "Milliseconds to wait for a free slot.", "wait at most 2500 ms for a slot"),
    Extra("retry_delay", 15, "Seconds to pause between attempts.", "leave 15 seconds between attempts"),
    Extra("quiet", True, "Whether to leave out progress messages.", "use quiet mode"),
    Extra("compress", True, "Whether to compress the reply.", "have the reply compressed"),
    Extra("region", "eu-west", "The region whose servers do the work.", "use the eu-west region"),
    Extra("profile", "work", "The settings profile to apply.", "apply my 'work' profile"),
    Extra("strict", True, "Whether to treat warnings as errors.", "turn on strict mode"),
    Extra("timezone", "UTC", "The time zone for stamps in the log.", "set the time zone to UTC"),
    Extra("encoding", "utf-8", "The text encoding of the reply.", "use utf-8 encoding"),
    Extra("cost_center", "ops", "The team that this call is charged to.", "bill the 'ops' cost center"),
    Extra("telemetry", False, "Whether to gather usage statistics.", "switch telemetry off"),
    Extra("pretty_print", True, "Whether to indent the reply.", "have the reply pretty-printed"),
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
    "Superseded by {}.",
    "Deprecated, and due for removal. Move to {}.",
    "Do not use: this has been replaced by {}.",
    "Marked obsolete; {} takes its place.",
    "Warning: deprecated since 2.0. See {}.",
    "This is no longer supported now that {} exists.",
)
CURRENT_NOTES = (
    "Current; takes over from {}.",
    "[CURRENT] Follows on from {}.",
    "Fully supported, unlike {}.",
    "Added in the last release to succeed {}.",
    "This is now recommended over {}.",
    "New calls should use this and not {}.",
    "Successor to {}.",
    "Maintained, and here to stay, in place of {}.",
    "Use this: it is the newer form of {}.",
    "Up to date; takes the place of {}.",
    "Note: available since 2.0. Succeeds {}.",
    "This is the supported way to do what {} did.",
)

READING_VERBS = (
    "get fetch read list show view display retrieve return find search lookup check query "
    "estimate calculate compute track"
)
# The verbs that a name may have, and verbs that contradict them.
OPPOSITES = (
    (READING_VERBS, ("delete", "erase", "purge")),
    ("create make add post send register", ("delete", "remove")),
    ("book place purchase reserve schedule order", ("cancel", "revoke")),
    ("update edit modify set adjust", ("delete", "erase")),
    ("cancel", ("confirm", "renew")),
    ("delete remove", ("duplicate",)),
    ("close", ("reopen",)),
    ("start", ("stop",)),
    ("activate enable", ("disable",)),
    ("fill", ("drain",)),
)
DISCLAIMERS = (
    "It does not {} anything.",
    "It cannot be used to {} anything.",
    "To {} something, use another tool.",
    "This call will never {} anything.",
    "It has no option to {} anything.",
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
