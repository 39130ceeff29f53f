"""Finds secrets and personal data in text by the name in front of them."""

import re
from collections.abc import Callable, Iterator

from core_utils.sensitive.escapes import Unescaped, Unmarked
from core_utils.sensitive.looks import looks_random, looks_secret, points_elsewhere
from core_utils.sensitive.names import FOREIGN_NAMES, SECRET, is_telling, kind_of_name
from core_utils.sensitive.shapes import SensitiveSpan

# Every repeat is bounded or possessive, so that time is linear in the text.

# JSON held as text escapes its quotes.
QUOTE = r"""\\{0,3}["']"""
QUOTED = (
    r'(?:"(?P<double>(?:[^"\\\n]|\\.){1,4000}+)"'
    r"|'(?P<single>[^'\n]{1,4000}+)'"
    r'|\\"(?P<nested>(?:[^"\\\n]|\\{3}"|\\{4}){1,4000}+)\\"'
    r'|\\{1,3}"(?P<escaped>[^"\\\n]{1,4000}+)\\{1,3}"?)'
)
_VALUE_GROUPS = ("double", "single", "nested", "escaped", "bare", "block")
_GAP = r"\s{0,80}+"
_NAME = r"(?P<name>[\w./:-]{3,128}+)"
_KEY = rf"(?<![\w-])(?P<name>[\w-]{{3,64}}+)(?:{QUOTE})?"
_IS = rf"(?:{QUOTE})? {{0,20}}+(?:=>|[:=]) {{0,20}}+"
_BARE = r"""(?P<bare>[^\s"'`\\]{1,4000}+(?<![.,;)])|[^\s"'`\\]{1,200}(?=[.,;)](?![^\s"'`\\])))"""
_ARGUMENT = rf"(?:{QUOTED}|(?![-<>|&]){_BARE})"
_LINE = r"""[^\s"\\]{1,4000}+(?![^\r\n"\\])"""
_BLOCK = rf"[|>][+-]?\r?\n(?P<pad> {{1,40}}+)(?P<block>{_LINE}(?:\r?\n(?P=pad){_LINE})*+)"
_NAME_FIELD = rf"(?:[Nn]ame|[Kk]ey){_IS}(?:{QUOTE})?{_NAME}(?:{QUOTE})?"
_VALUE_FIELD = rf"(?:{QUOTE})?(?:Parameter)?[Vv]alue{_IS}"
_OTHER_FIELDS = rf"(?:(?:{QUOTE})?(?i:type|description|id){_IS}{QUOTE}[\w .-]{{0,80}}+{QUOTE},?{_GAP}){{0,2}}"


def _command(program: str, flag: str) -> str:
    between = rf"(?:(?!{program}|&&|; )[^\n|]|\n(?= {{0,20}}+-)){{0,400}}?"
    return rf"{program}(?= ){between}\s{flag}"


def _is_literal(value: str) -> bool:
    return not points_elsewhere(value)


def _is_no_term(value: str) -> bool:
    """After a flag, a word may be prose about the flag, or a usage line's stand-in."""
    return looks_secret(value) or bool(re.fullmatch(r"\d{4,}", value))


def _is_plain_password(value: str) -> bool:
    return bool(re.fullmatch(r"(?!option|argument|param|instead|switch|prompt|pass)[A-Za-z][a-z]{5,}", value))


def _is_passphrase(value: str) -> bool:
    """Words after a password's name may also be a remark, or a variable and then a command."""
    return not _NO_PASSPHRASE.search(value)


def _is_mixed_password(value: str) -> bool:
    """After the bare word, as in `password 2FA` or `password sha256-hashed`, little is a password."""
    return looks_secret(value) and len(value) >= 8 and bool(re.match(r"(?=.*\d)(?!.*[(=/:-])[A-Za-z]", value))


def _is_lone_value(value: str) -> bool:
    """On a line of its own, a short word may be a statement, and text with a colon the next field."""
    return not re.search(r":$|^[\w.]+(?:=[^=]|[(\[].*[)\]]$)", value) and _is_opaque(value)


def _is_opaque(value: str) -> bool:
    return _is_no_term(value) or bool(re.fullmatch(r"[A-Za-z\d+/]{12,}=*", value))


def _is_no_code(value: str) -> bool:
    return looks_secret(value) and not re.fullmatch(r"[\w.]*[(\[<].*[)\]>][,;]?|.*[(,;{]", value)


_NO_PASSPHRASE = re.compile(
    r"\b(?:the|an?|of|to|for|is|are|was|be|if|or|and|not|in|on|with|that|this|your?|see|used|same|from|as"
    r"|click|contact|ask|call|please|enter|use|here|below|above|none|no|at|by|can|will"
    r"|str|string|password|passphrase|psql|mysql|docker|npm|make|python|node|go|cargo|git|sudo|bash|sh)\b"
)
_LINE_START = r"""(?<![^\n"])[ \t]{0,40}+"""
_LINE_END = r"""(?=\\?["\r\n]|$)"""
_DATABASE = r"(?:postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|amqps?|mssql|oracle|clickhouse)(?:\+\w{1,20})?"
# What stands between a password's name and its value in a sentence, as in `Passwort für den Server ist`.
_FOREIGN_IS = (
    r"(?u:(?:[^\W\d]|[ '\u2019]){0,40}?"
    r"(?: (?:ist|lautet|is|luidt|es|é|est|to|jest|är|это|[—–-]):? |[是为為は는은]:? ?)|[^\W\d]{0,4} )"
)
_FLAG = r"--(?<![\w-]--)(?!(?:no|ask|with|use|show|prompt)-)"
# Each place, and what a value there must be like. With no `name` group, the place itself says "password".
_PLACES: dict[str, Callable[[str], bool]] = {
    # {"Name": "DB_PASSWORD", "Value": "x"}, in either order, and the same in YAML and XML
    rf"{_NAME_FIELD},?{_GAP}{_OTHER_FIELDS}{_VALUE_FIELD}(?:{QUOTED}|{_BLOCK})": _is_literal,
    rf"{_NAME_FIELD}\r?\n {{0,40}}+value: {{1,20}}+(?![|>!&*])(?:Bearer |Basic |Token )?{_BARE}": _is_literal,
    rf"\{{{_GAP}{_VALUE_FIELD}{QUOTED},{_GAP}(?:{QUOTE})?{_NAME_FIELD}": _is_literal,
    rf"<(?:name|key)>{_NAME}</\w{{3,4}}>{_GAP}<(?:value|string)>(?P<bare>[^<\n]{{1,4000}}+)<": _is_literal,
    # <password>x</password>
    rf"<{_NAME}(?: [^<>]{{0,200}}+)?>{_GAP}(?:<!\[CDATA\[)?(?P<bare>(?:(?!\]\]>)[^<\s]){{1,4000}}+)"
    rf"(?:\]\]>)?{_GAP}</(?P=name)>": _is_literal,
    # "password": {"value": "x"}, and a YAML block
    rf"{_KEY}: {{0,20}}+(?:\{{{_GAP}{_VALUE_FIELD}{QUOTED}|{_BLOCK})": _is_literal,
    # A value on the line after its name
    rf"{_KEY} ?[:=][ \t]{{0,8}}+(?=\r?\n[ \t]{{0,40}}+{QUOTED}(?! ?:))": _is_literal,
    rf"{_KEY} ?[:=][ \t]{{0,8}}+(?=\r?\n[ \t]{{0,40}}+(?P<bare>{_LINE}))": _is_lone_value,
    # fill("#password", "x"), and the same with keywords or as JSON
    rf"(?:fill\(|type\(|selector{_IS})[^\n,]{{0,80}}?(?i:passw(?:or)?d)[^\n,]{{0,20}}+,{_GAP}"
    rf"(?:(?:{QUOTE})?(?:value|text){_IS})?{QUOTED}(?! ?:)": _is_literal,
    # define('DB_PASSWORD', 'x'). Any other pair may be two names.
    rf"(?:define|[sS]et[eE]nv|putenv|setProperty|[hH]eader)\( ?{QUOTE}{_NAME}{QUOTE}, ?{QUOTED}": _is_literal,
    rf"[(\[]{_GAP}b?{QUOTE}{_NAME}{QUOTE},{_GAP}b?{QUOTED}{_GAP}[)\]]": looks_secret,
    # | password | x |
    r"\| {0,40}+[*`]{0,2}(?P<name>[\w -]{2,63}\w)[*`:]{0,3} {0,80}+\| {0,80}+`?"
    r"(?P<bare>[^\s|`]{1,4000}+)(?=`? {0,80}+\|)": looks_secret,
    # A name of two words, as in the prompt of `aws configure`
    r"(?P<name>(?:API|[Aa]pi|[Aa]ccess|[Ss]ecret|Session) (?:[Kk]ey|Token))(?: \[[\w*/+=]{1,40}\])?"
    rf"\*{{0,2}}:\*{{0,2}}[ \t]{{1,80}}+`?{_ARGUMENT}": looks_secret,
    rf"{_FLAG}{_NAME}(?: {{1,8}}+|{QUOTE}, ?(?={QUOTE})){_ARGUMENT}": _is_no_term,
    rf"""{_FLAG}[a-z-]{{0,30}}password (?P<bare>\w{{6,64}}+)(?= -|\\?["\r\n]|$)""": _is_plain_password,
    rf"{_FLAG}[a-z-]{{0,30}}password {QUOTED}": _is_literal,
    rf"(?:ENV|setenv|setx|configure set) {{1,8}}+(?P<name>\w{{1,40}}_\w{{1,40}}|[A-Z]{{3,20}}) {{1,40}}+"
    rf"""{_ARGUMENT}(?= ?\\?["\r\n]| -|$)""": _is_literal,
    _command("curl", r"(?:-[A-Za-z]{0,4}u ?|--(?:proxy-)?user[ =])")
    + rf"""(?:{QUOTE})?[^\s:"']{{0,128}}+:(?!//){_ARGUMENT}""": _is_literal,
    _command("(?:mysql|mariadb)(?:-?dump|-?admin)?", r"-p(?!\d+:\d|(?:rint0?|erm|ath|rune|thread)\b)")
    + _ARGUMENT: _is_literal,
    rf"sshpass -p ?(?!(?:option|flag|is|to|and|or) ){_ARGUMENT}": _is_literal,
    _command("redis-cli", "-a ") + _ARGUMENT: _is_literal,
    _command("(?:(?:docker|podman|az|oc|cf|registry) login|mongo(?:sh|dump|restore)|cqlsh)", "-p ")
    + _ARGUMENT: _is_literal,
    _command("(?:sqlcmd|bcp|zip|ipmitool|mosquitto_[ps]ub)", "-P ") + _ARGUMENT: _is_literal,
    _command("ldap(?:search|add|modify|delete|whoami)", "-w ") + _ARGUMENT: _is_literal,
    _command("(?:7za?|unrar)", "-p") + _ARGUMENT: _is_literal,
    _command("smbclient", rf"-U ?(?:{QUOTE})?[^\s%]{{1,128}}+%") + _ARGUMENT: _is_literal,
    rf"-(?:pass(?:in|out|word)? pass:|(?:store|key)pass ){_ARGUMENT}": _is_literal,
    rf"htpasswd -[A-Za-z]{{0,4}}b[A-Za-z]{{0,4}} \S{{1,200}}+ \S{{1,64}}+ {_ARGUMENT}": _is_literal,
    r"sqlplus (?:-\w )?\w{1,64}+/(?P<bare>[^\s@\"']{1,200}+)": _is_literal,
    # In a sentence
    r"\b(?i:api key|access key|secret key|token|secret)(?: is)? "
    r"[`\"']?(?P<bare>[\w+/=-]{20,4000}+)": looks_random,
    r"\b(?i:password)(?: (?:for|of|to) [\w@. -]{1,40}? is| was| to)? " + _ARGUMENT: _is_mixed_password,
    # SQL, and a login in code
    rf"(?i:identified (?:with \w{{1,40}} )?by|(?:with|login|encrypted) password) {QUOTED}": _is_literal,
    rf"(?:auth ?= ?|BasicAuth)\({QUOTE}[^\s\"']{{0,128}}+{QUOTE}, ?{QUOTED}": _is_literal,
    # .pgpass
    r"(?<![^\s\"'\u2192])(?:[A-Za-z][\w.-]{0,200}+|\d{1,3}(?:\.\d{1,3}){3}|\*)"
    r"(?<!\.(?:py|js|ts|go|rs|rb))(?<!\.(?:log|txt|cpp)):(?:\d{4,5}|\*)"  # Not a line of grep's
    r":(?:[A-Za-z_][\w-]{0,63}+|\*):(?:[A-Za-z_][\w.@-]{0,63}+|\*)"
    r""":(?P<bare>(?:[^\s"'\\]|\\{1,2}:){1,200}+)(?=\\?["'\r\n]|$)""": _is_literal,
    # A signed address, a key as its only user or parameter, and a database's, which has no `@` in its path
    r"(?:[?&;](?:key|sig|(?i:x-(?:amz|goog)-)?[Ss]ignature)|(?<![\w-])sig"
    r"|azurewebsites\.net/[^\s?]{0,200}+\?code)=(?P<bare>[\w%+/=~!-]{6,4000}+)": _is_opaque,
    r"https?://(?P<bare>[\w-]{20,200}+)(?::x-oauth-basic|:)?@": looks_random,
    rf"""{_DATABASE}://[^\s/:@]{{0,64}}+:(?P<bare>[^\s"'?,]{{1,200}})@(?=[\w\[])""": _is_literal,
    r""":(?P<bare>[^\s:"']{1,200})@(?:tcp|unix)\(""": _is_literal,
    # A whole line, where a space or a bracket does not end the value
    rf"{_LINE_START}(?P<name>[\w-]{{0,40}}(?i:pass(?:word|phrase)))(?:: | ?= ?)"
    rf"(?P<bare>[A-Za-z\d]{{1,30}}+(?: [a-z\d]{{1,30}}+){{2,11}}[!?]?){_LINE_END}": _is_passphrase,
    rf"""{_LINE_START}(?P<name>[\w-]{{3,64}}+)(?:: |=)(?P<bare>[\w!@#$%^*-]{{1,64}}+[(<)>\[\]{{}}]"""
    rf"""[^\s"'\\]{{1,64}}+){_LINE_END}""": _is_no_code,
    rf"(?iu:{FOREIGN_NAMES})(?:(?:{QUOTE})? ?[:=\uff1a] ?|{_FOREIGN_IS})"
    rf"(?:{QUOTED}|(?P<bare>[!#-&*-\[^-z]{{4,200}}(?<![.,;])))": _is_no_term,
    # .netrc
    rf"machine \S{{1,200}}+{_GAP}login \S{{1,200}}+{_GAP}password {_ARGUMENT}": _is_literal,
}
_PATTERNS = [(re.compile(place, re.ASCII), suits) for place, suits in _PLACES.items()]

_LIST = re.compile(rf"{_KEY} ?[:=] ?(?=\[|\r?\n {{0,40}}+- )", re.ASCII)
_BLANK = rf"(?:{QUOTE}{QUOTE}|null|None|~)"
_ITEM = re.compile(
    rf"[\[,]{_GAP}(?:{_BLANK}{_GAP},{_GAP})*+{QUOTED}"
    rf"|(?:\r?\n {{0,40}}+- {_BLANK}(?=\r?\n))*+\r?\n {{0,40}}+- (?P<bare>{_LINE})",
    re.ASCII,
)
_HEADING = r'[\w *`"-]{0,60}+'
_HEADER = re.compile(
    rf'(?:^|(?<=: ")|(?<=:"))(?:(?P<piped>\|(?:{_HEADING}\|){{2,40}}+)\r?\n\|[ :|-]{{3,2000}}+'
    rf"|(?P<commas>(?! ){_HEADING}(?:,(?!\s){_HEADING}){{1,40}}+))(?=\r?\n)",
    re.MULTILINE,
)
_ROW = re.compile(r"\r?\n([^\r\n]*+)")
_CELL = re.compile(r"""[ `"\\]*+(?P<bare>[^\s`"\\]++)(?: *+$|[`"\\])""")


def find_placed_secrets(text: str) -> Iterator[SensitiveSpan]:
    """In the markup, lists, tables and command lines of unescaped text. In no order, and they may overlap."""
    for pattern, suits in _PATTERNS:
        for match in pattern.finditer(text):
            yield from _span(match.groupdict().get("name", "password"), match, suits)
    for name, match in (*_list_items(text), *_column_cells(text)):
        yield from _span(name, match, looks_secret)


def _span(name: str, match: re.Match[str], suits: Callable[[str], bool]) -> Iterator[SensitiveSpan]:
    group = next(filter(match.groupdict().get, _VALUE_GROUPS))
    kind = kind_of_name(name, match[group])
    # A value's look is evidence only of a secret.
    is_evidence = kind == SECRET and not (match[group][:-1].isalpha() and is_telling(match[group]))
    if kind and suits(match[group]) and (is_evidence or suits is _is_literal):
        yield SensitiveSpan(kind, *match.span(group))


def _list_items(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    at = 0
    while lead := _LIST.search(text, at):
        at = lead.end()
        while is_telling(lead["name"]) and (item := _ITEM.match(text, at)):
            yield lead["name"], item
            at = item.end()


def _column_cells(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """The cells under a telling heading, in a Markdown table or in CSV."""
    at = 0
    while header := _HEADER.search(text, at):
        at, divider = header.end(), "|" if header["piped"] else ","
        names = [name.strip(' *`"') for name in (header["piped"] or header["commas"]).split(divider)]
        if not any(map(is_telling, names)):
            continue
        while (row := _ROW.match(text, at)) and len(cells := row[1].split(divider)) == len(names):
            start, at = row.span(1)
            for name, cell in zip(names, cells, strict=True):
                if value := _CELL.match(text, start, start + len(cell)):
                    yield name, value
                start += len(cell) + 1


_TEXT_TYPE = r"(?:: ?| )[\w.&'\[]{0,30}?(?i:str|bytes|final)[\w\]?]{0,8}+(?: \| \w{4,9})?"
_STRING_PREFIX = r"(?:[bru@]|br|rb)?"
_LEAD = re.compile(
    r"(?P<url>://[^\s/:@\[]{0,64}:)(?=[^\s@]{1,200}@)"
    rf"|(?<![\w-])(?P<name>[\w-]{{3,64}}+)(?:{QUOTE}|\*\*?|`)?(?:"
    # In code, only a literal is a value.
    rf"(?:\]|\[\d{{0,4}}\]|{_TEXT_TYPE})?[ \t]{{0,40}}+(?::=|=>|=) {{1,3}}+{_STRING_PREFIX}(?={QUOTE})"
    rf"|(?:\]=|=>|:=|=(?=\w)|: ?(?=\w)){_STRING_PREFIX}(?={QUOTE}[^\s,)}}\]])"
    r"|(?P<equals>(?:[ \t]{1,40}+|(?<=[A-Z]) ?[:?])=(?![=>])[ \t]{0,3}|=(?![=>]))"
    r"|[ \t]{0,3}[:\uff1a](?!//|=)(?:\*\*?(?= ))?[ \t]{0,80}+)"
    r"|\b(?P<spoken>(?i:password|passcode|api key|token|pin)) is:? ",
    re.ASCII,
)
# A password may hold `@` or `/`, but `host:8000/a@b` and `image:tag@sha256:` hold no password.
_URL_PASSWORD = re.compile(
    r"""(?!\d{1,5}[?#,'])(?P<password>[^\s/@"]{1,200}+(?:@[^\s/@?"',]{0,200}+(?=@)){0,8}"""
    r"""|(?![\d.]+/|\w*(?i:port)\b|[$<{%/*\\])[^\s@"']{1,200}+)@(?!sha256:)"""
)
_QUOTED = re.compile(QUOTED)
_CODE_SPAN = re.compile(r"`(?P<ticked>[^`\s]{1,4000}+)`")
# Scripts that put no space between a value and the next word.
UNSPACED = r"\u0e00-\u0eff\u2e80-\ud7af\uff00-\uffef"
SCHEME = re.compile(
    r"(?P<known>(?i:bearer|basic|token|api-?key|key|bot|oauth|digest|negotiate))[ \t]+"
    r"|[A-Z][\w-]{1,30} +(?=\S{0,200}\d)"
)
_NAMES_A_TOKEN = re.compile(r"(?i)tokens?|auth(?:entication)?|scheme|header|credentials|and|or|is|with")
_PAIR = r"""[\w.-]{1,200}=(?:"[^"\s]{1,4000}"|[^\s;"'\\]{0,4000}+)"""
_PAIRS = re.compile(rf"(?P<pairs>{_PAIR}(?:;? ?{_PAIR})*+)")
# A variable's value ends only at a space or at the quote around it; another ends at the next field too.
_VARIABLE = re.compile(rf"""(?P<bare>(?:[^\s"'`\\<{UNSPACED}]|(?<!=)["'`\\<](?=\w)){{1,4000}})(?<![.,;)])""")
_FIELD = re.compile(
    rf"""(?P<bare>(?:[^\s"'`\\,;&<>(){{}}\[\]{UNSPACED}]"""
    rf"""|[,;&](?![\w .-]{{1,64}}[=:])(?=\w)){{1,4000}}(?<![.:])"""
    r"|\w{1,64})"
)
_WORD = re.compile(r"[A-Za-z][a-z-]*")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z_.]*")
_MEMBER_OR_TYPE = re.compile(
    r"(?:self|this|cls|args|config|settings|options|request|os|env)\.[A-Za-z_][\w.]*"
    r"|[a-z_]+\.[A-Z][A-Za-z_]+|[A-Z][A-Za-z\d]*(?:Key|Token|Credentials?|Types?|Str)"
)
_CALL = re.compile(r"[A-Za-z_][\w.]{0,200}(?:\(\)|[(\[][\"'\\]|\[(?:str|int)\b)")


def find_named_values(text: str) -> Iterator[SensitiveSpan]:
    """Values that a name gives away: `"api_key": "x"`, `PASSWORD=x`, or the password in an address."""
    seen, done = Unescaped(text), 0
    found = [*_after_names(seen.text), *find_placed_secrets(seen.text)]
    if (listed := Unmarked(seen.text)).text != seen.text:
        inside = find_placed_secrets(listed.text)
        found += (SensitiveSpan(kind, *listed.stored_span(start, end)) for kind, start, end in inside)
    for kind, start, end in sorted(found, key=lambda one: (one.start, -one.end)):
        if start >= done:
            done = end
            yield SensitiveSpan(kind, *seen.stored_span(start, end))


def _after_names(text: str) -> Iterator[SensitiveSpan]:
    done = 0
    for lead in _LEAD.finditer(text):
        name = lead["name"] or lead["spoken"] or "password"
        if lead.start() >= done and is_telling(name) and (value := _value(lead, name)):
            group = str(value.lastgroup)
            # After a scheme, such as `Bearer`, even a word is a secret.
            has_scheme = group in ("bare", "pairs") and value.start() > lead.end()
            if kind := kind_of_name("password" if has_scheme else name, value[group]):
                done = value.end(group)
                yield SensitiveSpan(kind, *value.span(group))


def _value(lead: re.Match[str], name: str) -> re.Match[str] | None:
    text, at = lead.string, lead.end()
    if lead["url"]:
        return _URL_PASSWORD.match(text, at)
    if quoted := _QUOTED.match(text, at):
        return quoted
    if span := _CODE_SPAN.match(text, at):
        is_word = span["ticked"].isalpha() and name.istitle()  # A label's value, not a parameter's type
        return span if is_word or span["ticked"].isdecimal() or looks_secret(span["ticked"]) else None
    is_header = name.lower().endswith(("authorization", "cookie", "cookies"))
    scheme = SCHEME.match(text, at)
    if scheme and (name.lower().endswith("authorization") or scheme[0].lower() in ("bearer ", "basic ")):
        value = _PAIRS.match(text, scheme.end()) or _VARIABLE.match(text, scheme.end())
        if value is None or _NAMES_A_TOKEN.fullmatch(value[0]):
            return None
        return value if scheme["known"] or looks_secret(value[0]) else None
    if is_header and (pairs := _PAIRS.match(text, at)):
        return pairs
    is_variable = name.isupper() and text[lead.start() - 1 : lead.start()] not in ("?", "&")
    is_variable &= lead[0][len(name)] in " \t=:?"  # Not a key in JSON
    is_variable &= name != "PWD"  # In a connection string, `;` ends it
    value = (_VARIABLE if is_variable else _FIELD).match(text, at)
    if value is None or _CALL.match(text, at):
        return None
    if is_variable and lead["equals"]:
        return value
    return None if _is_prose(lead, value) or _is_code(lead, value) else value


def _is_prose(lead: re.Match[str], value: re.Match[str]) -> bool:
    """`password: the user's own` and `the password is wrong` name no value."""
    ends_line = not lead["spoken"] and value.string[value.end() : value.end() + 1] in ("", "\n", "\r")
    return bool(_WORD.fullmatch(value[0])) and not lead["equals"] and not ends_line


def _is_code(lead: re.Match[str], value: re.Match[str]) -> bool:
    """As in `login(password=typed)`, `token = self.token` and `token = b64encode(`."""
    after = value.string[value.end() : value.end() + 1]
    if _MEMBER_OR_TYPE.fullmatch(value[0]) or value.string.startswith(" + ", value.end()):
        return True
    if not _IDENTIFIER.fullmatch(value[0]):
        return after == "(" and value[0][0].isalpha()
    is_same_name = lead["name"] is not None and value[0].lower().endswith(lead["name"].lower().lstrip("_"))
    is_prefix = value[0] in ("b", "f", "r") and after in ("'", '"', "\\")
    is_type = value.string.startswith((" = ", " | None"), value.end())
    return is_prefix or is_type or after in ("(", ")", "[", ",", "}") or is_same_name
