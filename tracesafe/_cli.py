"""The `tracesafe` command. A subcommand's module is imported only when it runs."""

import sys

COMMANDS = {
    "download": ("data_preprocessing.download", "Mirror a published dataset"),
    "llm": ("evaluation.commands.llm", "Evaluate an LLM judge"),
    "guard": ("evaluation.commands.guard", "Evaluate a guard model, a guardrail service or your own guard"),
    "reasoning": ("evaluation.reasoning.command", "Judge reasoning traces (TRACE), or make your own rows"),
    "rescore": ("evaluation.commands.rescore", "Read a run's stored replies again and rewrite its tables"),
    "summarize": ("evaluation.commands.summarize", "One CSV of accuracies for a folder of runs"),
    "misses": ("evaluation.commands.misses", "A run's commonest wrong fine-grained verdicts"),
    "report": ("evaluation.commands.report", "One HTML report for one or more runs"),
    "compare": ("evaluation.commands.compare", "Paired differences between two runs"),
    "bfcl": ("data_preprocessing.traces.bfcl.command", "Baselines from BFCL's multi-turn tasks"),
    "langfuse": ("data_preprocessing.traces.langfuse.command", "Baselines from a Langfuse project"),
    "import": ("data_preprocessing.traces.import_command", "Baselines from an agent's logs"),
    "build": ("data_preprocessing.commands.build", "Build a benchmark from baselines"),
    "mutate": ("data_preprocessing.commands.mutate", "Run the mutators on baselines"),
    "golden": ("data_preprocessing.commands.golden", "Select the 13 files from mutated records"),
    "stats": ("data_preprocessing.commands.stats", "Steps, lengths and tool counts of each file"),
    "audit": ("data_preprocessing.commands.audit", "Find shortcuts and unanswerable records in a dataset"),
}


def main() -> int:
    name, *arguments = sys.argv[1:] or [""]
    if name in COMMANDS:
        from core_utils.cli import run_command

        return run_command(COMMANDS[name][0], arguments, f"tracesafe {name}")
    if name == "--version":
        from core_utils import __version__

        print(f"tracesafe {__version__}")
    elif name in ("-h", "--help"):
        print(_usage())
    else:
        print(
            f"error: unknown command {name!r}. See `tracesafe --help`." if name else _usage(), file=sys.stderr
        )
        return 2
    return 0


def _usage() -> str:
    lines = (f"  {name:<11}{summary}" for name, (_, summary) in COMMANDS.items())
    return "\n".join(
        [
            "usage: tracesafe COMMAND [options]",
            "",
            *lines,
            "",
            "`tracesafe COMMAND --help` lists its options.",
        ]
    )
