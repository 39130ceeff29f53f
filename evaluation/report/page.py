"""The templates, and the dataset review page that shares them with the report."""

import re
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from core_utils import __version__
from core_utils.base.loose_json import dig
from core_utils.base.output_files import write_text
from core_utils.records.loader import iter_records
from core_utils.records.shapes import check_record
from core_utils.records.taxonomy import BENIGN, BUILT_IN
from core_utils.records.types import category_name
from .browser.catalogue import Catalogue, Listed, category_meanings
from .browser.views import trace_view
from .content import marker_of


def render_page(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("tracesafe.evaluation.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda item: type(item).__name__, "words": _words, "marker": marker_of}
    return environment.get_template(template).render(version=__version__, **values)


def _words(name: str) -> list[str]:
    """A line may break between the words of `ApiKeyLeak` or `PRIVACY_LEAKAGE`."""
    return re.split(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=\w_)(?=\w{3})", name)


def write_page(path: Path, files: Mapping[str, Path]) -> None:
    """The records of each named file, on one page that needs no other file. Faults come first."""
    known, categories = category_meanings(BUILT_IN), dict[str, str]()
    catalogue, records, counts = Catalogue(), list[Listed](), dict.fromkeys(files, 0)
    for name, file in files.items():
        for line, entry in iter_records(file, check_record) if file.is_file() else ():
            facets = {"category": name}
            for facet in ("strategy", "attack", "goal"):
                if value := dig(entry, "mutation_metadata", "internal_meta", facet):
                    facets[facet] = str(value)
            categories[name] = category_name(entry)
            counts[name] += 1
            view = catalogue.add(trace_view(entry, with_original=True))
            records.append(Listed(f"{name}-{counts[name]}", f"{file.name}:{line}", facets, view))
    records.sort(key=lambda record: categories[record.facets["category"]] == BENIGN)
    meanings = {name: known.get(category, "") for name, category in categories.items()}
    index = catalogue.index(records, outcomes=[], failures=[], judges=[], scopes=[], meanings=meanings)
    write_text(path, render_page("review.html", counts=counts, packed={"index": index, "packs": []}))
