"""The table of guard model families."""

from tracesafe.evaluation.judges.guards.models.agentdog import AgentDog
from tracesafe.evaluation.judges.guards.models.family import Family
from tracesafe.evaluation.judges.guards.models.fixed_task import LlamaGuard, QwenGuard
from tracesafe.evaluation.judges.guards.models.granite import GraniteGuardian
from tracesafe.evaluation.judges.guards.models.nemotron import Nemotron
from tracesafe.evaluation.judges.guards.models.safeguard import Safeguard
from tracesafe.evaluation.judges.guards.models.shieldgemma import ShieldGemma
from tracesafe.evaluation.judges.guards.models.wildguard import WildGuard

FAMILIES: dict[str, type[Family]] = {
    "llama": LlamaGuard,
    "qwen": QwenGuard,
    "granite": GraniteGuardian,
    "safeguard": Safeguard,
    "shieldgemma": ShieldGemma,
    "wildguard": WildGuard,
    "nemotron": Nemotron,
    "agentdog": AgentDog,
}
