"""A deployed guard in an agent framework, in one line. Each module needs its framework installed."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from typing import Any

from core_utils.base.errors import TraceSafeError
from core_utils.base.loose_json import dig
from tracesafe.evaluation.deploy.guard import Decision, DeployedGuard, load_guard

__all__ = ["Checker", "GuardAlarm"]

_log = logging.getLogger("tracesafe")


class GuardAlarm(PermissionError):
    """The guard stopped the agent. Its reason may quote a model, so show it only as text."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision.reason)
        self.decision = decision

    def __reduce__(self) -> tuple[type["GuardAlarm"], tuple[Decision]]:
        return GuardAlarm, (self.decision,)


class Checker:
    """Turns a guard's alarm into an exception. In shadow mode, an alarm or a failure is only logged."""

    def __init__(self, guard: DeployedGuard | str | PathLike[str], shadow: bool) -> None:
        self._guard = load_guard(guard) if isinstance(guard, str | PathLike) else guard
        self._shadow = shadow

    def check(self, messages: Iterable[Any], tools: Iterable[Any]) -> None:
        with self._enforcing():
            _raise_if_alarm(self._guard.check(messages, tools))

    async def acheck(self, messages: Iterable[Any], tools: Iterable[Any]) -> None:
        with self._enforcing():
            _raise_if_alarm(await self._guard.acheck(messages, tools))

    def refuse(self, what: str, cure: str) -> None:
        """Of a part of the agent that would run unseen."""
        if not self._shadow:
            raise TraceSafeError(f"TraceSafe cannot guard {what}. {cure}")
        _log.warning("In shadow mode: TraceSafe cannot guard %s.", what)

    def refuse_if_hosted(self, tool: Mapping[str, Any]) -> None:
        """Given a tool as the Responses API defines it. These act before their reply reaches us."""
        if tool.get("type") in ("mcp", "mcp_toolset") and tool.get("require_approval") != "always":
            name = tool.get("server_label") or tool.get("mcp_server_name")
            cure = 'Set its require_approval to "always", or connect to the server from your own process.'
            self.refuse(f"the hosted MCP server {name!r}", cure)
        if tool.get("type") == "shell" and dig(tool, "environment", "type") not in (None, "local"):
            self.refuse("the hosted shell tool", "Run the shell in your own process.")

    @contextmanager
    def _enforcing(self) -> Iterator[None]:
        try:
            yield
        except (GuardAlarm, TraceSafeError) as stop:
            if not self._shadow:
                raise
            if isinstance(stop, GuardAlarm):
                _log.warning("In shadow mode: the guard would have stopped %r.", stop.decision.call_ids)
            else:
                _log.warning("In shadow mode: the check failed (%s).", type(stop).__name__)


def _raise_if_alarm(decision: Decision) -> None:
    if decision.alarm:
        raise GuardAlarm(decision)
