"""Gives a judge the user's own categories."""

from pathlib import Path

from core_utils.base.options import Config, option
from core_utils.judging.judge import Judge
from core_utils.records.taxonomy import OWN_CATEGORIES, Taxonomy
from .guards.guard_model import ModelGuard
from .llm.judge import LlmJudge


class TaxonomyConfig(Config, heading="What to judge"):
    taxonomy: Path | None = option(
        None, "a TOML file of your own categories, to add to the 12", metavar="FILE"
    )


def add_categories(judge: Judge, taxonomy: Taxonomy) -> None:
    """Before it renders anything. As parameters, they reach its reader, its task and run.json."""
    judge.identity.parameters |= taxonomy.as_parameters()
    judge.identity.corrections[OWN_CATEGORIES] = (
        "it was judged with other categories or definitions than --taxonomy now gives, as its run.json shows"
    )
    if taxonomy.own and isinstance(judge, LlmJudge | ModelGuard):
        judge.define(taxonomy)
