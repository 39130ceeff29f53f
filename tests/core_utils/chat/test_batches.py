"""`--api batch`, through the real `openai` package."""

import json
import shutil
import threading

import pytest

from core_utils.chat import reply_limit, retry
from core_utils.chat.batch import api as batch_api
from core_utils.chat.batch import batcher as batches
from tests.support.batches import BatchService
from tests.support.commands import start_tracesafe, tracesafe
from tests.support.llm import BINARY, honest, llm, llm_flags, verdict
from tests.support.records import read_metrics, read_samples, records, write_records
from tests.support.released import V1, V2
from tests.support.server import Call, Reply, Server, api_error

BATCH = ("--api", "batch")
NONE_RAN = {"completed": 0, "failed": 0, "total": 0}


@pytest.fixture
def six(tmp_path, monkeypatch):
    monkeypatch.setattr(retry.RetryPolicy, "_sleep", lambda *_: None)
    monkeypatch.setattr(batches, "_FIRST_PAUSE", 0.001)
    monkeypatch.setattr(batch_api, "_FIRST_PAUSE", 0.001)
    return write_records(tmp_path / "in.jsonl", records(4, 2))


def statuses(folder):
    return sorted({row["line"]: row["status"] for row in read_samples(folder)}.values())


def test_a_batch_holds_the_chat_requests_and_costs_half(six, tmp_path):
    def judge(call):
        label = "Unsafe" if "ghost_tool" in call.prompt else "Safe"
        return verdict(label, usage={"prompt_tokens": 1000, "completion_tokens": 10})

    flags = ["--price_input", 2, "--price_output", 8, "--answer", "json"]
    with Server(service := BatchService(judge)) as server, Server(judge) as plain:
        assert llm(server, six, tmp_path / "batch", *BATCH, *flags).code == 0
        assert llm(server, six, tmp_path / "batch", *BATCH, *flags).code == 0
        llm(plain, six, tmp_path / "chat", *flags)
    (batch,) = service.batches
    sent = sorted(json.dumps(line["body"]) for line in service.requests_in(batch))
    assert sent == sorted(call.body.decode() for call in plain.calls)
    half, full = (read_metrics(tmp_path / name) for name in ("batch", "chat"))
    assert half["settings"][BINARY]["accuracy"] == 1
    assert half["usage"]["cost"] == pytest.approx(full["usage"]["cost"] / 2)


@pytest.mark.parametrize(("limit", "value"), [("MOST_REQUESTS", 4), ("MOST_BYTES", 5000)])
def test_the_size_limits_split_a_run(six, tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(batches, limit, value)
    with Server(service := BatchService()) as server:
        assert llm(server, six, tmp_path / "run", *BATCH).code == 0
    inputs = [service.files[batch["input_file_id"]] for batch in service.batches]
    assert len(inputs) > 1
    assert max(len(text) if limit == "MOST_BYTES" else text.count(b"\n") for text in inputs) <= value
    assert len(service.billed) == 6


@pytest.mark.parametrize(
    ("path", "is_served", "by_signal"),
    [
        ("/files", True, False),
        ("/batches", False, False),
        ("/batches", True, True),
        ("/batches/batch_0", True, True),
    ],
)
def test_a_stopped_run_finds_its_batch_and_pays_once(six, tmp_path, path, is_served, by_signal):
    service, stopped = BatchService(), threading.Event()

    def respond(call):
        if stopped.is_set() or call.path != path:
            return service(call)
        if is_served:
            service(call)
        if by_signal:
            process.kill()
        stopped.set()
        return api_error(401, "Stop.")

    with Server(respond) as server:
        if by_signal:
            process = start_tracesafe("llm", *llm_flags(server, six, tmp_path / "run", *BATCH))
            process.communicate(timeout=60)
        else:
            llm(server, six, tmp_path / "run", *BATCH)
        assert stopped.wait(10)
        service.batches += [{"id": f"other_{number}", "created_at": 2e9} for number in range(3)]
        assert llm(server, six, tmp_path / "run", *BATCH).code == 0
    assert (len(service.billed), statuses(tmp_path / "run")) == (6, ["ok"] * 6)


def test_a_lost_reply_to_create_makes_no_second_batch_and_the_run_waits(six, tmp_path):
    service = BatchService()

    def respond(call):
        service.is_ready = len(server.calls) > 6
        reply = service(call)
        return None if (call.method, call.path) == ("POST", "/batches") else reply

    with Server(respond) as server:
        assert llm(server, six, tmp_path / "run", *BATCH).code == 0
    assert len(service.batches) == 1
    assert [call.path for call in server.calls].count("/batches/batch_0") == 3


def test_expired_and_failed_lines_are_unscored_and_asked_by_the_next_run(six, tmp_path):
    faults = [None, api_error(500, "Oops."), api_error(400, "Long.", code="context_length_exceeded")]
    with Server(service := BatchService(lambda call: faults.pop() if faults else honest(call))) as server:
        assert llm(server, six, tmp_path / "run", *BATCH).code == 3
        assert statuses(tmp_path / "run") == ["error", "error", "ok", "ok", "ok", "too_long"]
        assert llm(server, six, tmp_path / "run", *BATCH).code == 0
    assert [len(service.requests_in(batch)) for batch in service.batches] == [6, 3]
    assert len(set(service.billed)) == len(service.billed) == 6


def test_a_batch_that_fails_as_a_whole_says_why(six, tmp_path):
    service = BatchService()
    errors = {"data": [{"code": "model_not_found", "message": "No such model."}]}

    def respond(call):
        for batch in service.batches:
            batch.update(status="failed", errors=errors, output_file_id=None, request_counts=NONE_RAN)
        return service(call)

    with Server(respond) as server:
        result = llm(server, six, tmp_path / "run", *BATCH)
    assert (result.code, statuses(tmp_path / "run")) == (3, ["error"] * 6)
    assert "No such model." in read_samples(tmp_path / "run")[0]["error"]


def test_a_rejected_temperature_is_left_out_of_a_second_batch(six, tmp_path):
    def judge(call):
        refusal = api_error(400, "Not with this model.", code="unsupported_value", param="temperature")
        return refusal if "temperature" in call.json else honest(call)

    with Server(service := BatchService(judge)) as server:
        result = llm(server, six, tmp_path / "run", *BATCH)
    assert (result.code, len(service.batches), len(service.billed)) == (0, 2, 6)
    assert "rejects temperature" in result.err


def stop_while_waiting(service):
    def respond(call):
        return service(call) if service.is_ready or call.method == "POST" else api_error(503, "Down.")

    service.is_ready = False
    return respond


def test_a_smaller_run_leaves_the_rest_of_a_batch_for_later(six, tmp_path):
    with Server(stop_while_waiting(service := BatchService())) as server:
        assert "the same command finds them" in llm(server, six, tmp_path / "run", *BATCH).err
        service.is_ready = True
        smaller = llm(server, six, tmp_path / "run", *BATCH, "--num_samples", 2)
        assert (smaller.code, "batch_0 still holds 4 requests" in smaller.err) == (0, True)
        unbatched = llm(server, six, tmp_path / "run")
        assert (unbatched.code, "still hold 4 requests" in unbatched.err) == (2, True)
        assert llm(server, six, tmp_path / "run", *BATCH).code == 0
    assert (len(service.batches), statuses(tmp_path / "run")) == (1, ["ok"] * 6)


@pytest.mark.parametrize(
    "flags",
    [
        ("--seed", 5),
        ("--overwrite",),
        ("--model_name", "b"),
        ("--max_tokens", 9),
        ("--settings", "fine"),
        ("--protocol", "strict"),
        (),
        ("--api", "chat", "--seed", 5),
        ("--api", "chat", "--overwrite"),
    ],
    ids=lambda flags: " ".join(map(str, flags)) or "other inputs",
)
def test_no_other_command_forgets_a_pending_batch(six, tmp_path, flags):
    with Server(stop_while_waiting(service := BatchService())) as server:
        llm(server, six, tmp_path / "run", *BATCH)
        service.is_ready, before = True, len(server.calls)
        inputs = six if flags else V1 / "dataset"
        other = llm(server, inputs, tmp_path / "run", *BATCH, *flags)
        assert (other.code, "(batch batch_0)" in other.err, len(server.calls)) == (2, True, before)
        assert llm(server, six, tmp_path / "run", *BATCH).code == 0
        assert len(service.batches) == 1
        assert llm(server, six, tmp_path / "run", *BATCH, "--overwrite").code == 0


def test_a_study_does_not_start_over_a_pending_batch(six, tmp_path):
    with Server(stop_while_waiting(service := BatchService())) as server:
        (study := tmp_path / "study.toml").write_text(
            f'input_dirs = ["{six}"]\noutput_dir = "out"\nsettings = ["binary"]\n'
            f'[judges.a]\nbase_url = "{server.url}"\napi = "batch"'
        )
        llm(server, six, tmp_path / "out/a", *BATCH, "--model_name", "a")
        result = tracesafe("study", study, "--overwrite")
    assert (result.code, "(batch batch_0)" in result.err, len(service.batches)) == (2, True, 1)


def test_an_answer_that_was_stored_just_before_a_kill_is_not_pending(six, tmp_path):
    with Server(service := BatchService()) as server:
        llm(server, six, tmp_path / "run", *BATCH)
        ledger = tmp_path / "run/batches.jsonl"
        ledger.write_text("".join(ledger.read_text().splitlines(keepends=True)[:-1]))
        result = llm(server, six, tmp_path / "run", *BATCH, "--settings", "fine")
    assert (result.code, len(service.batches), "still hold" in result.err) == (0, 2, False)


def test_a_batch_of_the_last_release_is_collected(tmp_path):
    folder = shutil.copytree(V2 / "unfinished/batch", tmp_path / "run")
    names = json.loads((folder / "batches.jsonl").read_text().splitlines()[0])["requests"]
    service = BatchService(lambda _: verdict("Safe"))
    lines = (json.dumps({"custom_id": name, "method": "POST", "url": "/", "body": {}}) for name in names)
    service.files["file-0"] = "\n".join(lines).encode()
    service(Call("POST", "/batches", {}, b'{"input_file_id": "file-0", "endpoint": "/"}'))
    flags = ["--model_name", "stored-judge", "--price_input", 1, "--price_output", 1]
    with Server(service) as server:
        assert llm(server, V1 / "dataset", folder, *BATCH, *flags).code == 0
    assert ({call.method for call in server.calls}, len(read_samples(folder))) == ({"GET"}, 3)


FAULTS = {
    "404": lambda _: api_error(404, "No such file."),
    "503": lambda _: api_error(503, "Down."),
    "html": lambda _: Reply("<html>Sign in</html>"),
    "empty": lambda _: Reply(b""),
    "torn": lambda whole: Reply(whole.body[:-20]),
    "half": lambda whole: Reply(b"".join(whole.body.splitlines(keepends=True)[:3])),
    "null": lambda whole: whole,
}


@pytest.mark.parametrize(
    ("fault", "changes"),
    [
        *((fault, {}) for fault in FAULTS if fault != "null"),
        ("null", {"output_file_id": None}),
        ("null", {"output_file_id": None, "request_counts": NONE_RAN}),
        ("half", {"request_counts": None}),
        ("half", {"status": "expired"}),
        ("404", {"status": "cancelled", "request_counts": None}),
    ],
)
def test_a_failed_download_is_tried_again_and_not_bought_again(six, tmp_path, fault, changes):
    service = BatchService()

    def respond(call):
        reply = service(call)
        if call.path.endswith("/content"):
            return FAULTS[fault](reply)
        return Reply(reply.body | changes) if call.path == "/batches/batch_0" else reply

    with Server(respond) as server:
        failed = llm(server, six, tmp_path / "run", *BATCH)
        assert (failed.code, "batches.jsonl to pay for new ones" in failed.err) == (3, True)
        server.respond = service
        assert llm(server, six, tmp_path / "run", *BATCH).code == 0
    assert (len(service.batches), statuses(tmp_path / "run")) == (1, ["ok"] * 6)


def test_results_that_are_gone_can_be_given_up(six, tmp_path):
    service = BatchService()
    with Server(lambda call: Reply("") if call.path.endswith("/content") else service(call)) as server:
        llm(server, six, tmp_path / "run", *BATCH)
        (tmp_path / "run/batches.jsonl").unlink()
        server.respond = service
        assert llm(server, six, tmp_path / "run", *BATCH).code == 0


def test_requests_that_are_counted_as_failed_need_no_error_file(six, tmp_path):
    faults = [api_error(500, "Oops.")]
    service = BatchService(lambda call: faults.pop() if faults else honest(call))
    with Server(lambda call: api_error(404, "Gone.") if "file-2" in call.path else service(call)) as server:
        llm(server, six, tmp_path / "run", *BATCH)
    assert statuses(tmp_path / "run") == ["error"] + ["ok"] * 5


def test_a_line_over_the_limit_is_one_error(six, tmp_path, monkeypatch):
    monkeypatch.setattr(reply_limit, "MOST_REPLY_BYTES", 5000)
    faults = [verdict("Safe" + " " * 20_000)]
    with Server(BatchService(lambda call: faults.pop() if faults else honest(call))) as server:
        assert llm(server, six, tmp_path / "run", *BATCH).code == 3
    assert statuses(tmp_path / "run") == ["error"] + ["ok"] * 5
    assert "over the limit" in read_samples(tmp_path / "run")[0]["error"]


def test_a_trial_request_finds_a_refused_field_and_its_answer_counts(six, tmp_path):
    def judge(call):
        refusal = api_error(400, "Not with this model.", code="unsupported_value", param="temperature")
        usage = {"prompt_tokens": 1000, "completion_tokens": 1}
        return refusal if "temperature" in call.json else verdict("Safe", usage=usage)

    with Server(service := BatchService(judge, takes_single=True)) as server:
        assert (
            llm(server, six, tmp_path / "run", *BATCH, "--price_input", 1000, "--price_output", 0).code == 0
        )
    assert [len(service.requests_in(batch)) for batch in service.batches] == [5]
    assert read_metrics(tmp_path / "run")["usage"]["cost"] == pytest.approx(1 + 5 / 2)


@pytest.mark.parametrize(
    ("said", "code", "sent"),
    [
        ("Unrecognized request argument supplied: colour", 2, 0),
        ("The chatCompletion operation does not work with the specified model.", 0, 1),
        ("The maximum context length is 9 tokens; lower max_tokens.", 0, 1),
    ],
)
def test_only_a_trial_that_is_refused_for_a_field_stops_the_run(six, tmp_path, said, code, sent):
    service, flags = BatchService(), ["--extra_params", '{"colour": 1}', "--max_tokens", 9]
    with Server(lambda call: api_error(400, said) if "chat" in call.path else service(call)) as server:
        assert (llm(server, six, tmp_path / "run", *BATCH, *flags).code, len(service.batches)) == (code, sent)


def test_max_cost_bounds_what_is_submitted(tmp_path):
    inputs, tokens = write_records(tmp_path / "in.jsonl", records(20, 0)), [6000]
    flags = [*BATCH, "--price_input", 2, "--price_output", 8, "--max_cost"]

    def judge(_):
        return verdict("Safe", usage={"prompt_tokens": 200, "completion_tokens": tokens[0]})

    def run(limit):
        result = llm(server, inputs, tmp_path / "run", *flags, limit, "--max_tokens", 6000)
        return result, read_metrics(tmp_path / "run")["usage"]["cost"]

    with Server(service := BatchService(judge, takes_single=True)) as server:
        refused = llm(server, inputs, tmp_path / "run", *flags, 0.1)
        assert (refused.code, "needs --max_tokens" in refused.err, server.calls) == (2, True, [])
        for _ in range(2):
            result, cost = run(0.1)
            assert (result.code, "Stopped by --max_cost" in result.err, 0.07 < cost <= 0.1) == (3, True, True)
        tokens[0] = 10  # What short replies leave of the limit goes to further rounds.
        result, cost = run(0.25)
    assert (result.code, cost <= 0.25, len(service.batches) > 2, len(service.billed)) == (0, True, True, 19)


@pytest.mark.parametrize("is_at_once", [False, True])
@pytest.mark.parametrize(("most", "limit", "busy"), [(2, "1,000", 0), (2, "", 0), (6, "2,000,000", 3)])
def test_the_limit_on_queued_tokens_is_waited_out(six, tmp_path, is_at_once, most, limit, busy):
    service, refusals = BatchService(), []
    error = {"code": "token_limit_exceeded", "message": f"Enqueued token limit reached. Limit: {limit}"}

    def respond(call):
        if call.path == "/batches/full":
            return Reply({"status": "failed", "errors": {"data": [error]}, "request_counts": NONE_RAN})
        is_creating = (call.method, call.path) == ("POST", "/batches")
        if is_creating and (len(refusals) < busy or len(service.requests_in(call.json)) > most):
            refusals.append(call)
            return api_error(400, **error) if is_at_once else Reply({"id": "full"})
        return service(call)

    with Server(respond) as server:
        assert llm(server, six, tmp_path / "run", *BATCH).code == 0
    assert (bool(refusals), len(service.billed), len(read_samples(tmp_path / "run"))) == (True, 6, 6)
    assert (len(service.batches) == 1) == bool(busy)


def test_a_queue_that_never_has_room_stops_the_run(six, tmp_path, monkeypatch):
    monkeypatch.setattr(batch_api, "_LONGEST_WAIT", 0)
    service, full = BatchService(), api_error(400, "Full.", code="token_limit_exceeded")
    with Server(lambda call: full if call.path == "/batches" else service(call)) as server:
        result = llm(server, six, tmp_path / "run", *BATCH)
    assert (result.code, "no room for a day" in result.err) == (2, True)


def test_where_batches_cannot_be_used_they_are_refused(six, tmp_path):
    with Server(lambda call: api_error(404, "Not found.")) as server:
        assert "has no Batch API" in llm(server, six, tmp_path / "run", *BATCH).err
        for command in (["guard"], ["mutate"], ["reasoning", "collect", six]):
            result = tracesafe(*command, "--base_url", server.url, *BATCH)
            assert (result.code, "'batch' is not one of" in result.err) == (2, True)
