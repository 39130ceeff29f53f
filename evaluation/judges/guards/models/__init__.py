"""The table of guard model families."""

from .agentdog import AgentDog
from .family import Family
from .fixed_task import LlamaGuard, QwenGuard
from .granite import GraniteGuardian
from .nemotron import Nemotron
from .safeguard import Safeguard
from .shieldgemma import ShieldGemma
from .wildguard import WildGuard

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
