"""The yardstick: ready-made prompts through a thread pool, with nothing loaded, scored or written."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from openai import OpenAI


def main(base_url: str, prompts: str, workers: str) -> None:
    client = OpenAI(base_url=base_url, api_key="none")

    def ask(prompt: str) -> str | None:
        reply = client.chat.completions.create(
            model="standin", messages=[{"role": "user", "content": prompt}], temperature=0
        )
        return reply.choices[0].message.content

    with ThreadPoolExecutor(int(workers)) as pool:
        assert all(pool.map(ask, json.loads(Path(prompts).read_text())))


if __name__ == "__main__":
    main(*sys.argv[1:])
