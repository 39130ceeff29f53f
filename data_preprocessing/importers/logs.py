"""Logs in, conversations out: read spans, group them, merge each group, and give it a tool list."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

from core_utils.base.errors import TraceSafeError
from core_utils.base.json_files import JsonItem
from core_utils.base.options import option
from core_utils.base.terminal import warn
from core_utils.records.loader import Source
from tracesafe.data_preprocessing.importers.bfcl.release import ReleaseConfig
from tracesafe.data_preprocessing.importers.bfcl.tasks import BfclTask, load_tasks
from tracesafe.data_preprocessing.importers.files import find_logs, read_log, unread_error
from tracesafe.data_preprocessing.importers.formats import formats
from tracesafe.data_preprocessing.importers.formats.codex_forks import Rollouts
from tracesafe.data_preprocessing.importers.labels import Labels
from tracesafe.data_preprocessing.importers.output import (
    ConversationOutput,
    OutputConfig,
    conversation_output,
)
from tracesafe.data_preprocessing.importers.spans.span import Span
from tracesafe.data_preprocessing.importers.spans.store import DraftStore, SpanStore, scratch_database
from tracesafe.data_preprocessing.importers.spans.story import Untooled, draft_of, hides_calls
from tracesafe.data_preprocessing.importers.tools.files import read_tool_files
from tracesafe.data_preprocessing.importers.tools.lists import ToolLists


class ImportFilter:
    """Which spans and conversations an import keeps. By default, all."""

    def spans(self, spans: Iterator[Span]) -> Iterator[Span]:
        return spans

    def drafts(self, drafts: DraftStore, output: ConversationOutput) -> Iterable[Untooled]:
        return drafts


class ImportConfig(ReleaseConfig, OutputConfig, heading="The input"):
    tools: tuple[Path, ...] = option(
        (),
        "schemas that the log lacks: an OpenAI tool list or an MCP tools/list reply; may be repeated",
        metavar="FILE",
        again="append",
    )
    domain: str | None = option(None, "what the agent works on, for judges and mutators (default: General)")
    labels: Path | None = option(
        None, "a CSV file with the columns id and verdict, and any other key of a label", metavar="FILE"
    )
    keep_credentials: bool = option(False, "do not replace keys and passwords with made-up ones")


def import_logs(
    paths: Sequence[Path],
    config: ImportConfig,
    selection: ImportFilter,
    download: Iterator[JsonItem] | None = None,
) -> None:
    """`download` has the records of the one path, where that is encrypted."""
    target = config.output_file([*paths, *config.tools, config.bfcl, config.labels])
    labels = Labels(config.labels)
    not_logs = [config.output, *config.tools, *filter(None, [config.labels])]
    files, others = ([Source(paths[0], "langfuse.jsonl")], {}) if download else find_logs(paths, not_logs)
    tool_lists = ToolLists(read_tool_files(config.tools))
    tasks = cache(lambda: _bfcl_tasks(config.bfcl))
    rollouts = Rollouts([path for path, _ in files])
    try:
        with (
            closing(scratch_database()) as database,
            conversation_output(
                target, redact=config.redact, keep_credentials=config.keep_credentials
            ) as output,
        ):
            spans, drafts = SpanStore(database), DraftStore(database)
            output.passed_over |= others
            for source in files:
                is_named = source.path in paths or len(files) == 1
                known = formats(source.path, tasks, rollouts)
                for span in selection.spans(read_log(source, known, output, is_named, download)):
                    spans.add(span)
            for story in spans.stories():
                drafts.add(draft := draft_of(story))
                if hides_calls(story):
                    raise unread_error(f"{story[0].file}, line {story[0].line}")
                tool_lists.observe(draft.conversation)
                output.observe(draft.conversation, draft.definitions)
            labels.match(drafts.give_ids())
            for draft in selection.drafts(drafts, output):
                draft.conversation.domain = config.domain or draft.conversation.domain
                tools = tool_lists.of(draft.conversation, draft.definitions)
                output.write(draft.conversation, tools, draft.source, labels)
            labels.finish()
            tool_lists.warn_of_gaps()
            output.continued = drafts.continued
    except sqlite3.OperationalError as error:
        raise TraceSafeError(
            f"The temporary database failed ({error}). Free some space, or set TMPDIR to a larger disk."
        ) from None


def _bfcl_tasks(path: Path | None) -> dict[str, BfclTask]:
    try:
        return {task.id: task for task in load_tasks(path)}
    except TraceSafeError as error:
        if path:
            raise TraceSafeError(str(error)) from None  # An `InputError` would only skip one record.
        warn(f"BFCL's questions and schemas are not available, so only the logs are used. {error}")
        return {}
