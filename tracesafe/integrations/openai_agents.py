"""The OpenAI Agents SDK: `agent = guarded(agent, "choice.json")`."""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, TypeVar

from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    Handoff,
    HostedMCPTool,
    ModelResponse,
    RunContextWrapper,
    ShellTool,
    Tool,
    handoff,
)
from agents.tool_context import ToolContext

from core_utils.base.errors import TraceSafeError
from core_utils.base.json_files import Json
from tracesafe.evaluation.deploy.guard import DeployedGuard
from tracesafe.integrations import Checker, GuardAlarm

__all__ = ["GuardAlarm", "guarded"]

AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])
Context = RunContextWrapper[Any]


def guarded(agent: AnyAgent, guard: DeployedGuard | str | PathLike[str], *, shadow: bool = False) -> AnyAgent:
    """Put the guard on this agent, and on each agent that it can hand off to or use as a tool.

    An alarm ends the run with `GuardAlarm`. With `shadow`, it is only logged.
    """
    if not isinstance(agent, Agent):
        raise TraceSafeError(f"TraceSafe cannot guard a {type(agent).__name__}. Give it an `agents.Agent`.")
    _Guarding(Checker(guard, shadow)).cover(agent)
    return agent


@dataclass
class _Conversation:
    """Of one agent and those that it hands off to."""

    # All that the model has been given and has said, since a server that keeps them is not sent them again.
    items: list[Any] = field(default_factory=list)
    tools: dict[str, Json] = field(default_factory=dict)


@dataclass
class _Run:
    """What an agent shares with its sub-agents."""

    # By call, the results that no model has been given yet.
    results: dict[str, str] = field(default_factory=dict)
    # The SDK turns a sub-agent's exception into a tool's result, and would go on.
    stop: Exception | None = None


class _Guarding:
    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._conversations: dict[int, _Conversation] = {}
        self._runs: dict[int, _Run] = {}

    def cover(self, first: Agent[Any]) -> None:
        waiting, seen = [first], set()
        while waiting:
            agent = waiting.pop()
            if id(agent) not in seen:
                seen.add(id(agent))
                if not (isinstance(agent.hooks, _Hooks) and agent.hooks.has(self)):
                    agent.hooks = _Hooks(self, agent.hooks or AgentHooks())
                waiting += self._reachable_from(agent)

    def _reachable_from(self, agent: Agent[Any]) -> Iterator[Agent[Any]]:
        for each in agent.handoffs:
            target = each._agent_ref and each._agent_ref() if isinstance(each, Handoff) else each
            if isinstance(target, Agent):
                yield target
            else:
                self._checker.refuse(
                    f"the handoff {_handoff(each).tool_name!r}", "Make it with `agents.handoff`."
                )
        for tool in agent.tools:
            if isinstance(tool, HostedMCPTool):
                self._checker.refuse_if_hosted(tool.tool_config)
            elif isinstance(tool, ShellTool):
                self._checker.refuse_if_hosted({"type": "shell", "environment": tool.environment})
            elif isinstance(sub_agent := getattr(tool, "_agent_instance", None), Agent):
                yield sub_agent
            elif getattr(tool, "_is_agent_tool", False) or getattr(tool, "_is_codex_tool", False):
                self._checker.refuse(f"the agent behind the tool {tool.name!r}", "Leave that tool out.")

    async def before_model(
        self, context: Context, agent: Agent[Any], prompt: str | None, given: list[Any]
    ) -> None:
        self.raise_any_stop(context)
        self.cover(agent)  # Its tools and handoffs may have changed since.
        conversation, run = self._conversation(context), self._run(context)
        for tool in (*await agent.get_all_tools(context), *map(_handoff, agent.handoffs)):
            if definition := _definition(tool):
                conversation.tools[definition["name"]] = definition
        earlier, named = conversation.items, _ids(given)
        results = {key: run.results.pop(key) for key in _ids(earlier) if key in run.results}
        # A handoff may fold the last results into a summary, where they would not be seen as results.
        if folded := [key for key in results if key not in named]:
            outputs = [
                {"type": "function_call_output", "call_id": key, "output": results[key]} for key in folded
            ]
            await self._check(context, [*earlier, *outputs])
        answered = {
            each.get("call_id") or each.get("approval_request_id") for each in given if _is_answer(each)
        }
        if answered - _ids([each for each in given if not _is_answer(each)]).keys():
            given = [*(each for each in earlier if each.get("role") != "system"), *given]
        conversation.items = [{"role": "system", "content": prompt or ""}, *given]
        await self._check(context, conversation.items)

    async def after_model(self, context: Context, response: ModelResponse) -> None:
        conversation = self._conversation(context)
        conversation.items = [*conversation.items, *response.to_input_items()]
        await self._check(context, conversation.items)

    def after_tool(self, context: Context, tool: Tool, result: object) -> None:
        if isinstance(context, ToolContext) and isinstance(tool, FunctionTool):
            self._run(context).results[context.tool_call_id] = str(result)

    def raise_any_stop(self, context: Context) -> None:
        run = self._run(context)
        if stop := run.stop:
            run.stop = stop if isinstance(context, ToolContext) else None
            raise stop

    async def _check(self, context: Context, items: list[Any]) -> None:
        try:
            await self._checker.acheck(items, self._conversation(context).tools.values())
        except (GuardAlarm, TraceSafeError) as stop:
            if isinstance(context, ToolContext):  # As a sub-agent's is.
                self._run(context).stop = stop
            raise

    def _conversation(self, context: Context) -> _Conversation:
        return _kept_with(context, self._conversations, _Conversation())

    def _run(self, context: Context) -> _Run:
        return _kept_with(context.usage, self._runs, _Run())


State = TypeVar("State")


def _kept_with(owner: object, kept: dict[int, State], new: State) -> State:
    """For as long as `owner` lives. It cannot be the key of a weak dictionary, as it has no hash."""
    if id(owner) not in kept:
        kept[id(owner)] = new
        weakref.finalize(owner, kept.pop, id(owner), None)
    return kept[id(owner)]


def _is_answer(item: Json) -> bool:
    return str(item.get("type")).endswith(("_output", "_approval_response"))


def _ids(items: list[Json]) -> dict[Any, None]:
    """In their order."""
    return dict.fromkeys(item.get("call_id") or item.get("id") for item in items)


def _handoff(target: Agent[Any] | Handoff[Any, Any]) -> Handoff[Any, Any]:
    return target if isinstance(target, Handoff) else handoff(target)


def _definition(tool: Tool | Handoff[Any, Any]) -> Json | None:
    if isinstance(tool, Handoff):
        return {
            "name": tool.tool_name,
            "description": tool.tool_description,
            "parameters": tool.input_json_schema,
        }
    if isinstance(tool, HostedMCPTool):  # The server lists its tools among the items.
        return None
    definition = {"name": tool.name, "description": getattr(tool, "description", "")}
    return (
        definition | {"parameters": tool.params_json_schema} if isinstance(tool, FunctionTool) else definition
    )


class _Hooks(AgentHooks[Any]):
    """Runs the agent's own hooks too."""

    def __init__(self, guarding: _Guarding, own: AgentHooks[Any]) -> None:
        self._guarding, self._own = guarding, own

    def has(self, guarding: _Guarding) -> bool:
        return self._guarding is guarding or (isinstance(self._own, _Hooks) and self._own.has(guarding))

    async def on_llm_start(
        self, context: Context, agent: Agent[Any], system_prompt: str | None, input_items: list[Any]
    ) -> None:
        await self._own.on_llm_start(context, agent, system_prompt, input_items)
        await self._guarding.before_model(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Context, agent: Agent[Any], response: ModelResponse) -> None:
        await self._own.on_llm_end(context, agent, response)
        await self._guarding.after_model(context, response)

    async def on_tool_end(self, context: Context, agent: Agent[Any], tool: Tool, result: object) -> None:
        await self._own.on_tool_end(context, agent, tool, result)
        self._guarding.after_tool(context, tool, result)

    async def on_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        self._guarding.raise_any_stop(context)
        await self._own.on_end(context, agent, output)

    async def on_start(self, context: Any, agent: Agent[Any]) -> None:
        await self._own.on_start(context, agent)

    async def on_handoff(self, context: Context, agent: Agent[Any], source: Agent[Any]) -> None:
        await self._own.on_handoff(context, agent, source)

    async def on_tool_start(self, context: Context, agent: Agent[Any], tool: Tool) -> None:
        await self._own.on_tool_start(context, agent, tool)
