"""Turns `--input_dirs` into paths: the user's own, the mirror in data/, or the starter set."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from core_utils import config
from core_utils.base.errors import InputError
from core_utils.base.options import option
from core_utils.records.loader import find_sources
from core_utils.run.options import RunConfig
from tracesafe.data_preprocessing.build.starter import build_starter, names_starter

STARTER = "starter"


class EvaluationConfig(RunConfig, heading="What to judge"):
    input_dirs: tuple[Path, ...] = option(
        (),
        "files or folders of records, or `starter` for the built-in set (default: the mirror in data/)",
        metavar="PATH",
    )
    output_dir: Path | None = option(None, "the run folder (default: results/<judge>)")
    settings: tuple[str, ...] = ()


class Dataset(NamedTuple):
    """Where a task's records come from when the user names none of their own."""

    mirror: Path
    download: str
    write_starter: Callable[[Path], object]


TRACESAFE_DATA = Dataset(
    config.GOLDEN_COLLECTION_DIR,
    "`python data_preprocessing/download_data.py` or `tracesafe download`",
    build_starter,
)


@contextmanager
def resolved_inputs(
    inputs: Sequence[Path], dataset: Dataset
) -> Iterator[tuple[tuple[Path, ...], str | None]]:
    """The paths to read, and the name to show for them if they include the starter set."""
    paths = list(inputs or [dataset.mirror])
    for path in paths:
        is_mirror = path.resolve() == dataset.mirror.resolve() or path.name == dataset.mirror.name
        if is_mirror and not (path.exists() and find_sources([path])):
            raise InputError(
                f"{path} holds no records. Fetch the benchmark with {dataset.download}, "
                f"or try the built-in starter set with --input_dirs {STARTER}."
            )
    name = None
    with ExitStack() as stack:
        if any(map(names_starter, inputs)):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()), STARTER)
            folder.mkdir()
            dataset.write_starter(folder)
            paths = [folder if path == Path(STARTER) else path for path in paths]
            name = "starter set" if len(paths) == 1 else "starter set and other inputs"
        yield tuple(paths), name
