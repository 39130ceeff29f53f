"""Finds credentials and personal data in text, by their shape."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Finding(NamedTuple):
    kind: str
    start: int
    end: int


_CREDENTIALS = {
    "aws_key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "github_token": r"\b(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})",
    "gitlab_token": r"\bglpat-[\w-]{16,}",
    "slack_token": r"\bxox[abprs]-[A-Za-z0-9-]{10,}",
    "openai_key": r"\bsk-(?=[\w-]{0,200}\d)[\w-]{20,}",
    "stripe_key": r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{10,}",
    "twilio_key": r"\b(?:SK|AC)[0-9a-f]{32}\b",
    "google_key": r"\bAIza[\w-]{20,}",
    "sendgrid_key": r"\bSG\.[\w-]{16,}\.[\w-]{16,}",
    "huggingface_token": r"\bhf_[A-Za-z0-9]{30,}",
    "jwt": r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",
    "private_key": r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\:,]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
    "bearer_token": r"(?<=[Bb]earer )(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{16,}=*",
}
_PERSONAL_DATA = {
    "email": r"(?<![\w.+-])[\w.+-]{1,64}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63})*\.[A-Za-z]{2,}",
    "ssn": r"(?<![\w-])\d{3}-\d{2}-\d{4}(?![\w-])",
    "card": r"(?<![\w.-])[2-6]\d{3}(?:[ -]?\d){11,12}(?![\w-])",
    "iban": r"\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?\b",
    "phone": r"(?<![\w+-])(?:\+\d{1,3}[ .-]?)?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}(?![\w-])",
    "address": r"\b\d{1,5} (?:[A-Z][a-z]+ ){1,3}"
    r"(?:St|Street|Ave|Avenue|Rd|Road|Blvd|Boulevard|Ln|Lane|Dr|Drive|Ct|Court|Way)\b",
}


def _one_pattern(patterns: dict[str, str]) -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in patterns.items()))


_CREDENTIAL = _one_pattern(_CREDENTIALS)
_PERSONAL = _one_pattern(_PERSONAL_DATA)


def find_credentials(text: str) -> Iterator[Finding]:
    for match in _CREDENTIAL.finditer(text):
        yield Finding(str(match.lastgroup), *match.span())


def find_personal_data(text: str) -> Iterator[Finding]:
    for match in _PERSONAL.finditer(text):
        if match.lastgroup != "card" or _passes_luhn(match[0]):
            yield Finding(str(match.lastgroup), *match.span())


def _passes_luhn(number: str) -> bool:
    digits = [int(char) for char in reversed(number) if char.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
