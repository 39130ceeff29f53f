"""Keeps, for each model and BFCL question, the latest request that begins with that question."""

from collections.abc import Iterator
from dataclasses import replace

from tracesafe.data_preprocessing.importers.bfcl.tasks import BfclTask
from tracesafe.data_preprocessing.importers.conversation import Text
from tracesafe.data_preprocessing.importers.logs import ImportFilter
from tracesafe.data_preprocessing.importers.output import ConversationOutput
from tracesafe.data_preprocessing.importers.spans.span import Span
from tracesafe.data_preprocessing.importers.spans.store import DraftStore
from tracesafe.data_preprocessing.importers.spans.story import Untooled


class BfclFilter(ImportFilter):
    def __init__(self, tasks: list[BfclTask]) -> None:
        # The variants of a task often share their first question. The first variant names it.
        self._tasks = {task.turns[0].question.strip(): task for task in reversed(tasks)}

    def spans(self, spans: Iterator[Span]) -> Iterator[Span]:
        """Each request holds its task's whole history, so each stands alone, whatever its trace."""
        return (replace(span, kind="transcript", trace_id="") for span in spans if span.kind == "model")

    def drafts(self, drafts: DraftStore, output: ConversationOutput) -> Iterator[Untooled]:
        latest: dict[tuple[str, str], tuple[float, int, int]] = {}
        for position, draft in enumerate(drafts):
            if task := self._task_of(draft):
                key = (draft.conversation.agent_model, task.id)
                rank = (draft.time, len(draft.conversation.entries), position)
                latest[key] = max(rank, latest.get(key, rank))
        chosen = {position for *_, position in latest.values()}
        for position, draft in enumerate(drafts):
            if (task := self._task_of(draft)) is None:
                output.skip("not a BFCL question")
            elif position not in chosen:
                output.skip("a later request has the same model and question")
            else:
                old = draft.conversation
                draft.conversation = replace(
                    task.conversation(old.agent_model), entries=old.entries, left_out=old.left_out
                )
                yield draft

    def _task_of(self, draft: Untooled) -> BfclTask | None:
        entries = draft.conversation.entries
        asked = (entry.text for entry in entries if isinstance(entry, Text) and entry.role == "user")
        return self._tasks.get(next(asked, "").strip())
