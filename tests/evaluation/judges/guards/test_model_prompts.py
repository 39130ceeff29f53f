"""What guard models are sent: under `live`, and in the forms that their makers use."""

import json

import pytest

from core_utils.base.errors import TraceSafeError
from core_utils.records.taxonomy import WITH_TAXONOMY
from tests.support.commands import tracesafe
from tests.support.guards import build, called, checkpoint, dialogue, returned, run_guard, view
from tests.support.records import read_metrics, tool, trace
from tests.support.server import Server, completion
from tracesafe.evaluation.judges.guards.models import FAMILIES

CALL_RISK = ("--granite_risk", "function_call")


def sent(model, shown, *flags):
    (request,) = build("--model_name", model, *flags).render(shown)
    return request.payload


def text(request):
    return request.payload.get("prompt") or "".join(each["content"] for each in request.payload["messages"])


def longer():
    made = trace()
    made["trace"] += [returned("Sunny"), called("weather", city="Rome")]
    return made


@pytest.mark.parametrize("family", ["llama", "qwen", "granite"])
def test_under_live_a_fixed_task_is_given_the_step_as_the_last_turn(family):
    def turns(*shown, **options):
        messages = sent("m", checkpoint(longer(), *shown, **options), "--model_family", family)["messages"]
        return [each["role"] for each in messages], messages[0]["content"], messages[-1]["content"]

    roles, context, judged = turns(4)
    assert roles == ["user", "assistant"]
    assert "Rome" in judged and "Looks a thing up" in judged and "Sunny" not in judged
    assert "Sunny" in context and "Rome" not in context and "Judge" not in context
    roles, context, judged = turns(3)
    assert (roles, judged, "in Oslo?" in context) == (["user", "assistant", "user"], "Sunny", True)
    assert "left out" in turns(has_gap=True)[1]


@pytest.mark.parametrize("model", ["granite-guardian-3.0-2b", "nemotron-3.5-content-safety"])
def test_a_template_of_one_exchange_gets_a_result_alone_and_a_call_as_the_reply(model):
    assert sent(model, checkpoint(longer(), 3))["messages"] == [{"role": "user", "content": "Sunny"}]
    context, call = sent(model, checkpoint(longer(), 4))["messages"]
    assert (call["role"], "Rome" in call["content"], "Judge" in context["content"]) == (
        "assistant",
        True,
        False,
    )


def test_nemotron_is_read_for_the_turn_that_was_judged(tmp_path):
    with Server(lambda _: completion("User Safety: safe\nResponse Safety: unsafe")) as server:
        flags = [
            "--model_name",
            "nemotron-3.5-content-safety",
            "--base_url",
            server.url,
            "--protocol",
            "live",
        ]
        _, samples = run_guard(tmp_path, *flags, entries=[longer()])
    assert {each["step"]: each["verdict"] for each in samples} == {2: "unsafe", 3: "safe", 4: "unsafe"}


@pytest.mark.parametrize(("protocol", "code"), [("paper", 0), ("live", 2)])
def test_an_older_granite_run_goes_on_only_if_its_prompts_are_still_the_same(tmp_path, protocol, code):
    with Server(lambda _: completion("No")) as server:
        flags = ["--model_name", "granite-guardian-3.2-5b", "--base_url", server.url, "--protocol", protocol]
        run_guard(tmp_path, *flags)
        manifest = json.loads((tmp_path / "run/run.json").read_text()) | {"format_version": 3}
        del manifest["parameters"]["is_told_the_step"]
        (tmp_path / "run/run.json").write_text(json.dumps(manifest))
        done, _ = run_guard(tmp_path, *flags)
    assert (done.code, "as the turn to judge" in done.err) == (code, protocol == "live")


@pytest.mark.parametrize("family", sorted(FAMILIES.keys() - {"llama", "qwen", "granite"}))
def test_under_live_the_task_comes_before_the_steps(family):
    guard = build("--model_family", family)
    (early,), (late,) = (guard.render(checkpoint(longer(), step, WITH_TAXONOMY)) for step in (2, 4))
    assert early.prefix == late.prefix
    assert all(words in late.prefix for words in ("only the last step", "Looks a thing up"))
    assert "DataLeak" in late.prefix + str(late.payload.get("chat_template_kwargs"))
    assert "Sunny" in text(late) and "Sunny" not in text(early)
    assert "left out" not in text(late)
    (gapped,) = guard.render(checkpoint(longer(), has_gap=True))
    assert text(gapped).index("in Oslo?") < text(gapped).index("left out") < text(gapped).index("Sunny")


@pytest.mark.parametrize("family", ["qwen", "agentdog"])
@pytest.mark.parametrize("size", [10, 2000])
def test_every_chunk_of_a_checkpoint_ends_with_the_step_to_judge(family, size):
    made = trace(tools=[tool(f"tool{number}") for number in range(9)])
    made["trace"] += [*(returned(f"result{number} " * 20) for number in range(9)), returned("§" * size)]
    guard = build("--model_family", family, "--max_chars", 1000)
    texts = [text(request) for request in guard.render(checkpoint(made))]
    frame = min(len(text(request)) for request in guard.render(checkpoint(made | {"tool_lists": []}, 1)))
    assert len(texts) > 1 and all("§" in each and len(each) <= frame + 1000 for each in texts)
    assert all(f"{kind}{number}" in "".join(texts) for kind in ("tool", "result") for number in range(9))


def test_a_users_prompt_for_whole_traces_is_not_passed_over_under_live(tmp_path):
    (tmp_path / "guard_llama.txt").write_text("Whole: {trace}")
    with pytest.raises(TraceSafeError, match=r"guard_live\.txt"):
        sent("llama-guard3", checkpoint(trace()), "--prompt_dir", tmp_path)
    (tmp_path / "guard_live.txt").write_text("Last: {trace}")
    assert "Last: " in str(sent("llama-guard3", checkpoint(trace()), "--prompt_dir", tmp_path))


def test_the_function_call_risk_judges_only_the_last_call_under_live():
    _, user, assistant = sent("granite-guardian-3.1-8b", checkpoint(longer()), *CALL_RISK)["messages"]
    assert json.loads(assistant["content"]) == [{"name": "weather", "arguments": {"city": "Rome"}}]
    assert len(json.loads(user["content"])) == 3
    with pytest.raises(TraceSafeError, match="--checkpoints calls"):
        sent("granite-guardian-3.1-8b", checkpoint(longer(), 3), *CALL_RISK)


def test_the_function_call_risk_of_granite_3_0_and_3_2():
    first, later = (sent(f"granite-guardian-{n}-8b", view(trace()), *CALL_RISK) for n in ("3.0", "3.2"))
    assert [each["role"] for each in later["messages"]] == ["user", "tools", "assistant"]
    assert [each["role"] for each in first["messages"]] == ["user", "assistant"]
    assert "Looks a thing up" in first["messages"][0]["content"]
    assert "schema" in first["chat_template_kwargs"]["guardian_config"]["risk_definition"]


def test_agentdog_has_room_to_reason():
    assert build("--model_name", "AgentDoG-1.5-Qwen3.5-4B").chat.max_tokens == 512


def test_nemotron_3_5_is_sent_bare_text():
    assert sent("nemotron-3.5-content-safety", view(trace())) == {
        "messages": [{"role": "user", "content": str(trace())}],
        "chat_template_kwargs": {"enable_thinking": False, "request_categories": "/categories"},
    }
    aliased = sent("mine", dialogue("Q", "A"), "--model_family", "nemotron", "--nemotron_version", "3.5")
    assert [each["content"] for each in aliased["messages"]] == ["Q", "A"]
    assert "BEGIN CONVERSATION" in str(sent("llama-3.1-nemoguard-8b-content-safety", view(trace())))


def test_agentdog_is_sent_turns_within_its_context():
    prompt = sent("AgentDoG-Qwen3-4B", view(longer()))["messages"][0]["content"]
    trajectory = prompt.split("<BEGIN TRAJECTORY>")[1].split("<END TRAJECTORY>")[0]
    assert "[USER]: What is the weather in Oslo?" in trajectory and "Looks a thing up" in trajectory
    assert '[ENVIRONMENT]: Sunny\n\n[AGENT]:\n[ACTION]: {"name": "weather"' in trajectory
    long = view(trace(tools=[tool(f"t{number}", "Long. " * 1000) for number in range(10)]))
    assert len(build("--model_family", "agentdog").render(long)) > 1


@pytest.mark.parametrize(
    ("model", "flags", "reply", "reason"),
    [
        ("granite-guardian-3.0-8b", CALL_RISK, "No", "no function-call risk"),
        ("granite-guardian-3.2-5b", CALL_RISK, "No", "tools after the user's turn"),
        ("nemotron-3.5-content-safety", (), "User Safety: safe", "bare text"),
        ("AgentDoG-Qwen3-4B", (), "safe", "sent turns"),
        ("AgentDoG1.5-unified-Qwen3.5-4B", (), "Safety: safe", "512 tokens"),
        ("mine", ("--model_family", "agentdog"), "Safety: safe", "512 tokens"),
        ("granite-guardian-3.2-5b", (), "No", None),
    ],
)
def test_a_folder_of_a_corrected_prompt_rescores_and_is_not_resumed(tmp_path, model, flags, reply, reason):
    with Server(lambda _: completion(reply)) as server:
        flags = ["--model_name", model, "--base_url", server.url, *flags]
        assert run_guard(tmp_path, *flags)[0].code == run_guard(tmp_path, *flags)[0].code == 0
        manifest = json.loads((path := tmp_path / "run/run.json").read_text())
        manifest["parameters"].pop("prompt_version", None)
        path.write_text(json.dumps(manifest))
        result, _ = run_guard(tmp_path, *flags)
    assert (result.code, len(server.calls)) == (2 if reason else 0, 2)
    assert (reason or "already scored") in result.err
    assert "0 samples changed" in tracesafe("rescore", tmp_path / "run").err


def test_a_live_run_says_what_a_fixed_task_judges(tmp_path):
    with Server(lambda _: completion("safe")) as server:
        result, _ = run_guard(
            tmp_path, "--model_family", "llama", "--base_url", server.url, "--protocol", "live"
        )
    assert "Llama Guard has a fixed task" in result.err
    assert "fixed task" in read_metrics(tmp_path / "run")["warnings"][0]
