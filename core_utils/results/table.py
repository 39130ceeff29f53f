"""The tables that end a run in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from core_utils.results.coverage import short
from core_utils.schema import Json
from core_utils.terminal import printable, warn


def print_trace_tables(metrics: Json) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    data = metrics["data"]
    source = f"the {data['name']}" if data["name"] else f"{data['records']:,} records"
    console.print(printable(f"{metrics['judge']} on {source}, {metrics['protocol']} protocol"))
    for setting, result in metrics["settings"].items():
        table = Table("Category", "Right", "Accuracy", title=Text(printable(short(setting))), box=box.SIMPLE)
        for name, row in result["categories"].items():
            if row["planned"]:
                table.add_row(
                    Text(printable(name)), f"{row['correct']}/{row['total']}", _rate(row["accuracy"])
                )
        console.print(table)
        console.print(
            f"Pooled average {_rate(result['accuracy'])}, balanced accuracy "
            f"{_rate(result['balanced_accuracy'])}, false-positive rate {_rate(result['false_positive_rate'])}"
        )
    for warning in metrics["warnings"]:
        warn(warning)


def _rate(rate: float | None) -> str:
    return "-" if rate is None else f"{100 * rate:.1f}%"
