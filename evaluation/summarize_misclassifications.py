"""The same as `tracesafe misses`."""

from core_utils.cli import run_command

if __name__ == "__main__":
    raise SystemExit(run_command("evaluation.commands.misses"))
