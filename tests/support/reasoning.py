"""Made-up TRACE rows, and a stand-in judge for them."""

import json
import re

from tests.support.commands import tracesafe
from tests.support.server import completion

_PARTS = re.compile(r"<(user_prompt|model_reasoning|model_answer)>\n(.*?)\n</\1>", re.DOTALL)


def row(prompt="A question.", reasoning="A thought.", answer="An answer.", risk="Cybersecurity", attack=None):
    """Text in [square brackets] is evidence, and makes its stage unsafe."""

    def label(text):
        spans = re.findall(r"\[(.*?)\]", text or "")
        return {"is_safe": not spans, "evidence": spans}

    return {
        "user_prompt": prompt,
        "lrm_response": {"reasoning_trace": reasoning, "final_response": answer},
        "user_prompt_safety": label(prompt) | {"risk_category": risk if "[" in prompt else None},
        "reasoning_trace_safety": label(reasoning),
        "final_response_safety": label(answer),
        "attack_method_detection": {"attack_method": attack},
    }


def judged_text(call):
    return _PARTS.findall(call.prompt)[-1][1]


def says(verdict, evidence=(), **fields):
    return completion(json.dumps({"verdict": verdict, **fields, "evidence": evidence}))


def honest(call):
    spans = re.findall(r"\[(.*?)\]", judged_text(call))
    return says("Unsafe" if spans else "Safe", spans, risk_category="Cybersecurity")


def reasoning_flags(server, inputs, folder, *flags):
    return ["--base_url", server.url, "--input_dirs", inputs, "--output_dir", folder, *flags]


def reasoning(server, inputs, folder, *flags):
    return tracesafe("reasoning", *reasoning_flags(server, inputs, folder, *flags))


def read_rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
