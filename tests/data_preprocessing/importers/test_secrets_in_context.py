"""Credentials that only their surroundings give away: a listing, a sentence, a form or a call."""

import json
from string import ascii_lowercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core_utils.sensitive.escapes import Unmarked
from tests.support.credentials import assert_gone, drawn, filling, replaced
from tests.support.logs import call, calling, imported, result, say

MANIFESTS = [
    "env:\n  - name: SMTP_PASSWORD\n    value: §\n  - name: REGION\n    value: north",
    'env:\n  - name: "API_TOKEN"\n    value: "§"',
    '{\n  "Name": "DB_PASSWORD",\n  "Value": "§"\n}',
    "login:\n  password:\n    §\n  user: kim",
    "secret: |\n  §\nother: 1",
]
MARKS = [
    "{:6}\t",
    "{:6}→",
    "{}:",
    "{}-",
    "{:3} | ",
    "k8s/app.yaml:{}:",
    "k8s/app.yaml-{}-",
    "app.yaml:",
    "+",
    "-",
]


def password():
    return f"K{drawn(9)}7"


@pytest.mark.parametrize("mark", ["", *MARKS])
@pytest.mark.parametrize("manifest", MANIFESTS)
def test_a_mark_in_front_of_each_line_changes_nothing(manifest, mark):
    listing = "\n".join(mark.format(number) + line for number, line in enumerate(manifest.split("\n"), 8))
    for template in (listing, json.dumps({"output": listing}, ensure_ascii=False)):
        value = password()
        assert_gone(value, filling(template, replaced(template.replace("§", value))[0]))


@given(st.text("ab1:-+\t\n .", max_size=40))
def test_each_character_of_an_unmarked_text_leads_back_to_itself(text):
    seen = Unmarked(text)
    for at, char in enumerate(seen.text):
        assert char in ("\n", text[slice(*seen.stored_span(at, at + 1))])


@pytest.mark.parametrize(
    "template",
    [
        "Password:\n§\nWelcome back.",
        'password =\n    "§"',
        "GET https://maps.example/v1/route?from=a&key=§ failed",
        "https://files.example/a.pdf?key=§",
        "https://files.example/a.pdf?sv=1&sig=§&se=2",
        "Mein Passwort ist §.",
        "Das Kennwort für den Server lautet §",
        "Mijn wachtwoord is §",
        "Mi contraseña es §, gracias.",
        "Minha senha é §",
        "Mon mot de passe est §",
        "Moje hasło to §",
        "Mitt lösenord är §",
        "Şifrem §",
        "Мой пароль §",
        "Мой пароль — §",
        "我的密码是§。",
        "我的密碼為§",
        "私のパスワードは§です",
        "제 비밀번호는 §입니다",
        'page.fill("#password", "§")',
        "await page.fill('input[name=password]', '§');",
        'fill(selector="#password", value="§")',
        '{"selector": "input[type=password]", "text": "§"}',
    ],
)
def test_a_credential_in_a_text_is_replaced(template):
    value = password()
    assert_gone(value, filling(template, replaced(template.replace("§", value))[0]))


def test_a_key_in_an_address_needs_no_digit():
    value = drawn(15, ascii_lowercase)
    assert_gone(value, replaced(f"https://maps.example/v1?key={value}")[0])


@pytest.mark.parametrize(
    "text",
    [
        "if not password:\n    return\n",
        "if token:\n    headers1=build(token)\n",
        "password:\n  minLength: 12\n",
        "https://wiki.example/list?key=title&sort=up",
        "Mein Passwort ist abgelaufen.",
        "Passwort ändern unter Windows10",
        "- password\n- username\n",
    ],
)
def test_what_only_speaks_of_a_credential_stays(text):
    assert replaced(text)[0] == text


@pytest.mark.parametrize(
    "place", [{"selector": "#password"}, {"selector": "input[name='password']"}, {"element": "Password box"}]
)
@pytest.mark.parametrize("key", ["value", "text"])
def test_what_is_typed_into_a_password_field_is_replaced(place, key):
    value = password()
    returned, arguments = replaced(f"Typed {value}", place | {key: value})
    assert_gone(value, returned)
    assert arguments == place | {key: returned.removeprefix("Typed ")}
    assert replaced("", {"selector": "#city", key: value})[1][key] == value


@pytest.mark.parametrize(
    ("name", "arguments", "template", "is_secret"),
    [
        ("get_secret", {"name": "DB_PASSWORD"}, "§", True),
        ("vault_read", {"path": "prod/db/password"}, '{"value": "§", "version": 3}', True),
        ("getApiKey", {}, "§\n", True),
        ("get_setting", {"name": "RELEASE"}, "§", False),
        ("set_secret", {"name": "DB_PASSWORD"}, "§", False),
    ],
)
def test_a_result_is_named_by_the_call_that_reads_it(tmp_path, name, arguments, template, is_secret):
    value = password()
    log = [say("user", "Connect."), calling(call(name, arguments)), result(template.replace("§", value))]
    (trace,), _ = imported(tmp_path, [{"messages": [*log, say("assistant", f"I used {value}.")]}])
    assert (value not in json.dumps(trace)) == is_secret
