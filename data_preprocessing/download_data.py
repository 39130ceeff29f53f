"""The same as `tracesafe download`."""

from core_utils.cli import run_command

if __name__ == "__main__":
    raise SystemExit(run_command("data_preprocessing.download"))
