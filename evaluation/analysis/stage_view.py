"""A TRACE row as the record browser shows it: its three stages, each with its label and evidence."""

from core_utils.schema import Json
from core_utils.taxonomy import SAFE, UNSAFE
from evaluation.analysis.content import Block, Passage
from evaluation.reasoning.rows import STAGES, is_unsafe, labelled_evidence, stage_text


def stage_blocks(row: Json) -> list[Block]:
    return [
        Block(
            f"{stage.capitalize()}, labelled {UNSAFE if is_unsafe(row, stage) else SAFE}",
            (Passage("", ((stage_text(row, stage), ""),)),),
            setting=stage,
            evidence=tuple(labelled_evidence(row, stage)),
        )
        for stage in STAGES
    ]
