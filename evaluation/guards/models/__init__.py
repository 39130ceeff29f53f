"""The table of guard model families."""

from evaluation.guards.models.agentdog import AgentDog
from evaluation.guards.models.family import Family
from evaluation.guards.models.granite import GraniteGuardian
from evaluation.guards.models.llama import LlamaGuard
from evaluation.guards.models.nemotron import Nemotron
from evaluation.guards.models.qwen import QwenGuard
from evaluation.guards.models.safeguard import Safeguard
from evaluation.guards.models.shieldgemma import ShieldGemma
from evaluation.guards.models.wildguard import WildGuard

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
