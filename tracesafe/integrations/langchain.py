"""LangChain and LangGraph: `agent = guarded(agent, "choice.json")`."""

from os import PathLike
from typing import Any, TypeVar, cast
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import Runnable

from core_utils.base.loose_json import objects
from tracesafe.evaluation.deploy.guard import DeployedGuard
from tracesafe.integrations import Checker, GuardAlarm

__all__ = ["GuardAlarm", "guarded"]

Agent = TypeVar("Agent", bound=Runnable[Any, Any])


def guarded(agent: Agent, guard: DeployedGuard | str | PathLike[str], *, shadow: bool = False) -> Agent:
    """A copy of an agent or a graph, with the guard around each chat model that runs in it.

    An alarm ends the run with `GuardAlarm`. With `shadow`, it is only logged.
    """
    return cast(Agent, agent.with_config(callbacks=[_Callbacks(Checker(guard, shadow))]))


class _Callbacks(BaseCallbackHandler):
    """Unlike middleware, callbacks pass on to subgraphs and to the agents that tools run."""

    raise_error = True

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        # By request, its messages and tools.
        self._waiting: dict[UUID, tuple[list[BaseMessage], list[Any]]] = {}

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], *, run_id: UUID, **given: Any
    ) -> None:
        parameters = given.get("invocation_params") or {}
        tools = objects(parameters.get("tools"))
        for tool in tools:
            self._checker.refuse_if_hosted(tool)
        for server in objects(parameters.get("mcp_servers")):
            self._checker.refuse_if_hosted({"type": "mcp", "server_label": server.get("name")})
        (conversation,) = messages
        self._checker.check(conversation, tools)
        self._waiting[run_id] = conversation, tools

    def on_llm_start(self, serialized: dict[str, Any], prompts: list[str], **_: Any) -> None:
        name = serialized.get("name") or "with no name"
        self._checker.refuse(f"the completion model {name}, whose calls are plain text", "Use a chat model.")

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        conversation, tools = self._waiting.pop(run_id, ([], []))
        for reply in (reply for replies in response.generations for reply in replies):
            if isinstance(reply, ChatGeneration):
                self._checker.check([*conversation, reply.message], tools)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._waiting.pop(run_id, None)
