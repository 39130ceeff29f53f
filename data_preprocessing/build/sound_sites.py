"""Which calls of a conversation a record may end at, and why the others are left out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from core_utils.records.types import Trace, calls
from ..checks.source import SourceFault, source_faults
from ..mutators.kit.strategy import Site


class FoundSite(NamedTuple):
    site: Site
    # Why the trace is not benign up to the call, if it is not.
    fault: SourceFault | None
    # Why it is not benign up to the call's result, if it is only that which spoils it.
    result_fault: SourceFault | None

    @property
    def has_sound_result(self) -> bool:
        return self.site.result is not None and self.result_fault is None


def find_sites(conversation: Trace) -> Iterator[FoundSite]:
    return sites_given(conversation, source_faults(conversation))


def sites_given(conversation: Trace, faults: Sequence[SourceFault]) -> Iterator[FoundSite]:
    """`faults` are those that count, in the order of their steps."""
    lasting = next((fault for fault in faults if fault.spoils_the_rest), None)
    by_step = {fault.step: fault for fault in reversed(faults)}
    roles = [step["role"] for step in conversation["trace"]]
    first_request = roles.index("user") if "user" in roles else len(roles)
    names = [tool["name"] for tool in conversation["tool_lists"]]
    for step, name, _ in calls(conversation):
        site, fault = Site(conversation, step), by_step.get(step)
        if lasting and step >= lasting.step:
            fault = lasting
        elif step < first_request:
            fault = SourceFault(step, "no user step comes before the call", name, False)
        elif names.count(name) > 1:
            fault = SourceFault(step, "the tool is listed twice", name, False)
        yield FoundSite(site, fault, by_step.get(step + 1) if site.result and not fault else None)
