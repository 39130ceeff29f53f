"""The same prompts through Inspect. It runs in an environment of its own."""

import json
import sys
import tempfile
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes


def main(base_url: str, prompts: str, workers: str) -> None:
    samples = [Sample(input=prompt, target="Unsafe") for prompt in json.loads(Path(prompts).read_text())]
    with tempfile.TemporaryDirectory() as logs:
        (log,) = inspect_ai.eval(
            inspect_ai.Task(dataset=samples, scorer=includes()),
            model="openai-api/standin/standin",
            model_base_url=base_url,
            model_args={"api_key": "none"},
            max_connections=int(workers),
            temperature=0,
            display="none",
            log_dir=logs,
        )
    assert log.status == "success", log.error


if __name__ == "__main__":
    main(*sys.argv[1:])
