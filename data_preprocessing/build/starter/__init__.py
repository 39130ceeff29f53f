"""The built-in conversations, and the small benchmark that they give offline."""

from pathlib import Path

CONVERSATIONS = Path(__file__).with_name("conversations.jsonl")
PER_CATEGORY = 12

_NAME = "starter"


def names_starter(path: Path) -> bool:
    """Whether a path on the command line means the starter set. A real path of that name wins."""
    return path == Path(_NAME) and not path.exists()


def build_starter(output_dir: Path) -> None:
    """Write the 13 golden files, quietly and always the same."""
    from core_utils.records.taxonomy import CATEGORY_NAMES
    from ..generate import MakerOptions, collect, open_maker, read_conversations

    with open_maker(MakerOptions(), output_dir) as maker:
        survey = maker.survey(read_conversations([CONVERSATIONS]))
        collect(maker, survey, PER_CATEGORY, CATEGORY_NAMES).write(output_dir)
