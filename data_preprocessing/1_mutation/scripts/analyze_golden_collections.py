"""The same as `tracesafe stats`."""

from core_utils.cli import run_command

if __name__ == "__main__":
    raise SystemExit(run_command("data_preprocessing.commands.stats"))
