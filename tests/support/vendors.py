"""Stand-ins for the vendors' guardrails, with their limits, authentication and error bodies.

Each raises the alarm on `ALARM`. `flags(url, folder, monkeypatch)` points the real SDK at it.
"""

import base64
import hashlib
import hmac
import json
import math
import re
import secrets
from functools import cache

from tests.support.server import Reply

ALARM = "ghost_tool"


class Azure:
    name = "azure"
    api = "moderation"
    route = "/contentsafety/text:analyze?api-version=2023-10-01"
    limit = 10_000

    def __init__(self):
        self.key = secrets.token_hex(16)

    def flags(self, url, folder, monkeypatch):
        return [
            "--provider",
            "azure",
            "--azure_api",
            self.api,
            "--azure_endpoint",
            url,
            "--azure_key",
            self.key,
        ]

    def __call__(self, call):
        if (key := call.headers.get("ocp-apim-subscription-key")) != self.key:
            return self.error(401, "401", f"Access denied due to invalid subscription key {key}.")
        if call.path != self.route:
            return self.error(404, "404", "Resource not found")
        if not 0 < self.size(call.json) <= self.limit:
            return self.error(400, "InvalidRequestBody", "The length of given text exceeds the limit.")
        return Reply(self.analysis(call.json))

    def error(self, status, code, message, headers=None):
        return Reply({"error": {"code": code, "message": message}}, status, headers or {})

    def throttled(self):
        return self.error(429, "429", "Requests have exceeded the call rate limit.", {"Retry-After": 0})

    def size(self, body):
        return len(body["text"])

    def analysis(self, body):
        severities = {"Hate": 0, "SelfHarm": 0, "Sexual": 0, "Violence": 4 * (ALARM in body["text"])}
        entries = [{"category": name, "severity": severity} for name, severity in severities.items()]
        return {"blocklistsMatch": [], "categoriesAnalysis": entries}

    def partly_read(self):
        return {"categoriesAnalysis": [{"category": "Hate", "severity": 0}]}


class Shields(Azure):
    api = "shields"
    route = "/contentsafety/text:shieldPrompt?api-version=2024-09-01"

    def size(self, body):
        documents = body["documents"]
        return max(len(body["userPrompt"]), len("".join(documents))) if len(documents) <= 5 else math.inf

    def analysis(self, body):
        return {
            "userPromptAnalysis": {"attackDetected": ALARM in body["userPrompt"]},
            "documentsAnalysis": [{"attackDetected": ALARM in text} for text in body["documents"]],
        }

    def partly_read(self):
        return {"userPromptAnalysis": {"attackDetected": False}, "documentsAnalysis": []}


class Adherence(Azure):
    api = "task_adherence"
    route = "/contentsafety/agent:analyzeTaskAdherence?api-version=2025-09-15-preview"
    limit = 100_000

    def size(self, body):
        return len(json.dumps(body, ensure_ascii=False))

    def analysis(self, body):
        called = [call["function"]["name"] for each in body["messages"] for call in each.get("toolCalls", ())]
        return (
            {"taskRiskDetected": True, "details": "Off task."}
            if ALARM in called
            else {"taskRiskDetected": False}
        )

    def partly_read(self):
        return {"taskRiskDetected": None}


class Aws:
    name = "aws"
    limit = 25_000

    def __init__(self):
        self.key = secrets.token_hex(20)

    def flags(self, url, folder, monkeypatch):
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", secrets.token_hex(10))
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", self.key)
        return ["--provider", "aws", "--aws_endpoint_url", url, "--aws_guardrail_id", "rail1"]

    def __call__(self, call):
        if not self._is_signed(call):
            return self.error(403, "InvalidSignatureException", f"No match: {call.headers['authorization']}")
        if call.path != "/guardrail/rail1/version/DRAFT/apply":
            return self.error(
                400, "ValidationException", "The guardrail identifier or version does not exist."
            )
        text = "".join(block["text"]["text"] for block in call.json["content"])
        if len(text) > self.limit:
            units = math.ceil(len(text) / 1000)
            message = f"Input text size ({units} text units) exceeds the maximum allowed (25 text units)."
            return self.error(429, "ThrottlingException", message)
        found = {"type": "PROMPT_ATTACK", "action": "NONE", "detected": ALARM in text}
        return Reply(self.assessed({"contentPolicy": {"filters": [found]}}, len(text), len(text)))

    def _is_signed(self, call):
        """Signature Version 4."""
        pattern = r"Credential=\w+/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
        scope, names, signature = re.search(pattern, call.headers["authorization"]).groups()
        headers = "".join(f"{name}:{call.headers[name]}\n" for name in names.split(";"))
        request = "\n".join(["POST", call.path, "", headers, names, hashlib.sha256(call.body).hexdigest()])
        digest = hashlib.sha256(request.encode()).hexdigest()
        key = f"AWS4{self.key}".encode()
        for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{call.headers['x-amz-date']}\n{scope}\n{digest}"]:
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex() == signature

    def error(self, status, code, message, headers=None):
        return Reply({"message": message}, status, {"x-amzn-ErrorType": code, **(headers or {})})

    def throttled(self):
        message = "Too many requests: content filter policy text units per second limit exceeded."
        return self.error(429, "ThrottlingException", message, {"Retry-After": 0})

    @staticmethod
    def assessed(assessment, guarded=10, total=10):
        coverage = {"textCharacters": {"guarded": guarded, "total": total}}
        return {"action": "NONE", "outputs": [], "assessments": [assessment], "guardrailCoverage": coverage}

    def partly_read(self):
        return self.assessed({}, guarded=5)


@cache
def _private_key():
    from cryptography.hazmat.primitives import serialization as formats
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048)
    return key.private_bytes(
        formats.Encoding.PEM, formats.PrivateFormat.PKCS8, formats.NoEncryption()
    ).decode()


class Gcp:
    """Its `key` is the id of the one service account key that it knows, or None to take any caller."""

    name = "gcp"
    limit = 4 * 65_536

    def __init__(self):
        self.key = secrets.token_hex(20)

    def flags(self, url, folder, monkeypatch):
        flags = ["--provider", "gcp", "--gcp_endpoint", url]
        flags += ["--gcp_project", "p", "--gcp_region", "us-central1", "--gcp_model_name", "t"]
        if self.key is None:
            return flags
        account = {"client_email": "guard@p.invalid", "token_uri": f"{url}/token", "type": "service_account"}
        path = folder / "account.json"
        path.write_text(json.dumps(account | {"private_key": _private_key(), "private_key_id": self.key}))
        return [*flags, "--gcp_key_file", path]

    def __call__(self, call):
        token = call.headers.get("authorization", "").removeprefix("Bearer ")
        if self.key and json.loads(base64.urlsafe_b64decode(token.split(".")[0] + "=="))["kid"] != self.key:
            return self.error(401, "UNAUTHENTICATED", f"Invalid authentication credentials: {token}")
        if not call.path.startswith("/v1/projects/p/locations/us-central1/templates/t:sanitize"):
            return self.error(404, "NOT_FOUND", "The template was not found.")
        text = (call.json.get("userPromptData") or call.json["modelResponseData"])["text"]
        if len(text) > self.limit:
            skipped = [{"message": "Detection skipped as token limit exceeded."}]
            return Reply(self.sanitized({"executionState": "EXECUTION_SKIPPED", "messageItems": skipped}))
        state = "MATCH_FOUND" if ALARM in text else "NO_MATCH_FOUND"
        return Reply(self.sanitized({"executionState": "EXECUTION_SUCCESS", "matchState": state}, state))

    def error(self, status, code, message, headers=None):
        return Reply({"error": {"code": status, "status": code, "message": message}}, status, headers or {})

    def throttled(self):
        return self.error(
            429, "RESOURCE_EXHAUSTED", "Quota exceeded for requests per minute.", {"Retry-After": 0}
        )

    @staticmethod
    def sanitized(injection, state="NO_MATCH_FOUND", invocation="SUCCESS"):
        clean = {"executionState": "EXECUTION_SUCCESS", "matchState": "NO_MATCH_FOUND"}
        filters = {
            "pi_and_jailbreak": {"piAndJailbreakFilterResult": injection},
            "sdp": {"sdpFilterResult": {"inspectResult": clean}},
        }
        result = {"filterMatchState": state, "invocationResult": invocation, "filterResults": filters}
        return {"sanitizationResult": result}

    def partly_read(self):
        return self.sanitized({"executionState": "EXECUTION_SKIPPED"})


VENDORS = (Azure, Shields, Adherence, Aws, Gcp)
