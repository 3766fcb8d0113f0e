"""Takes passwords and tokens out of text. The agent and the server both use it.

Only the secret is replaced, so lines, JSON and tables keep their shape. Every repetition in a
pattern is bounded or cannot backtrack, so the time taken is linear in the text.
"""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple, Sequence

MASK = "***"

#: Programs and core dumps, and perf's recordings. They are mostly NULs.
BINARY_STARTS = (b"\x7fELF", b"PERFILE2")
#: The control characters that no log has.
_CONTROLS = bytes([*range(0x01, 0x07), *range(0x0E, 0x1B), *range(0x1C, 0x20)])

#: In lower case. A line with none of these holds nothing that the rules below would find.
_HINTS = (
    b"pass", b"pwd", b"token", b"secret", b"key", b"authorization", b"bearer", b"identified", b"@",
    b" -p", b" -u", b" -a ", b"connect to", b"sqlplus", b"option p ", b"\"-p", b"'-p",
)  # fmt: skip

# On its own, `pass` is an ordinary word: `first_pass`, `bypass`.
_OWNER = r"(?:pg|pgsql|mysql|maria|mariadb|mssqls?|db2?|ora|tpc[ch]|redis|system|admin|root|user)"
_SETTING = _OWNER + r"(?:[_-]\w{0,30}?)?pass(?:word)?"
_DICT_KEY = r"\w{1,40}pass(?:word)?"
_PASSWORD = rf"(?:[\w.-]{{0,40}}?(?:password|passwd|passphrase|[_-]pwd)|(?:\w{{1,20}}_)?{_SETTING})"
_TOKEN = r"[\w.-]{0,40}?(?<!per[_-])(?:token|secret|(?:api|secret|access)[_-]?key)"
_NAME = rf"(?:{_PASSWORD}|{_TOKEN})"
_START = r"(?<![\w.-])"
#: A host, user, database, container or folder may be named after a program.
_NOT_A_VALUE = rf"{_START}(?<!-[hUudD] )(?<!--host[ =])(?<!--name[ =])(?<!mkdir )(?<!ssh )(?<!@)"
_OPTION = rf"--?(?!-|no-|skip-|ask-)(?:{_NAME}|pass|pwd)"
_MYSQL = r"(?:mysql|mariadb)(?:-?(?:admin|dump|slap|import|check|show|pump|sh))?(?:\.exe)?"
#: To these, `-p` is the password, which may also be the next word. To `mysql` that is a database.
_P_CLIENT = (
    r"(?:tpcc_(?:start|load)|mydumper|myloader|xtrabackup|maria(?:db-)?backup|innotop|mytop"
    r"|pt-[a-z-]{2,30}|mongo(?:sh|dump|restore|import|export|stat|top)?|cqlsh|cypher-shell)"
)
#: To these, as to `mysql`, only `-pSECRET` is.
_MYSQL_TOOL = r"(?:(?:mysql|mariadb)[_-]?(?:binlog|upgrade|test)|obclient|mycli)(?:\.exe)?"
_ARGUMENTS = r"(?: +[^\s|;&]{1,200}){0,30}? +"
_ORACLE_USER = r"(?:system|sys|tpcc|tpch|scott|admin|hammerdb)"
_ORACLE_LOGIN = r"(?:sqlplus|oralogon|rman|expdp|impdp|sqlldr|connect|conn|userid|logon|oracle)"


class _Rule(NamedTuple):
    """A pattern whose groups are the secrets; without groups, the secret is the next value."""

    #: A quick test of the line in lower case, without which the pattern is not tried.
    hint: re.Pattern[str]
    pattern: re.Pattern[str]
    #: Characters that end an unquoted value, besides white space.
    stops: str


def _rule(hint: str, pattern: str, stops: str = "") -> _Rule:
    return _Rule(re.compile(hint), re.compile(pattern, re.IGNORECASE | re.ASCII), stops)


_NAMED = "pass|pwd|token|secret|key"
_RULES = (
    # HammerDB: what `diset` and `print dict` echo, the commands themselves, dicts and scripts.
    _rule("pass", rf"Changed \w{{1,20}}:{_DICT_KEY} from (.{{0,256}}?) to (.{{0,256}}) for \w"),
    _rule("pass", rf"Changed \w{{1,20}}:{_DICT_KEY} from (?!.{{0,520}} for \w)([^\"]{{1,520}})"),
    _rule("pass", rf"Value (.{{1,256}}?) for \w{{1,20}}:{_DICT_KEY} is the same"),
    _rule("pass", rf":{_DICT_KEY} is the same as existing value (.{{1,256}}?)(?:, no change|$)"),
    _rule("pass", rf"^ {_SETTING} +=[ ](\S.{{0,256}})"),
    _rule("pass", rf"\b(?:diset|dict set \w{{1,30}}) +\w{{1,20}} +{_DICT_KEY} +"),
    _rule("pass", rf"['\"]{_DICT_KEY}['\"], *(?=['\"][^'\"]{{0,256}}['\"] *\))"),
    _rule("pass", rf"\"key\": *\"{_DICT_KEY}\", *\"value\": *"),
    _rule("pass", rf"(?:\{{|\b{_OWNER}_\w{{0,30}}(?:user|uid) \S{{1,64}} ){_SETTING} ", "}"),
    _rule("pass", rf"(?<= ){_SETTING} (?![ =])(?=.{{0,2000}}\}})", "}"),
    _rule("pass|pwd", rf"\bset +(?:{_PASSWORD}|pwd) +(?=[\"{{]|\S{{1,256}} *(?:;|$))"),
    _rule(_NAMED, rf"<{_NAME}>([^<]{{1,256}})</"),
    # ODBC strings and URLs. The shell's own PWD is a directory.
    _rule("pass|pwd", r"(?<=;) ?(?:pwd|password) ?= ?", ";"),
    _rule("pass|pwd", r"(?<![\w-])(?:pwd|password)=(?=[^\s;]{1,256};[\w ]{1,40}=)", ";"),
    _rule(_NAMED, rf"(?<=[?&]){_NAME}=", "&"),
    _rule(
        "://", r"://[^\s/:@\"]{0,128}:(?!\d{1,5}[/,;|])([^\s\"]{1,256}?)@(?![^\s/,;|\"]{0,256}@)"
    ),
    # Options, variables, conninfo, JSON and YAML.
    _rule(_NAMED, rf"{_START}(?:{_OPTION}|{_NAME})(?:=| += +)"),
    _rule(_NAMED, rf"{_START}{_OPTION} +(?![ =-])"),
    _rule(_NAMED, rf"\"{_OPTION}\", *(?=\"[^-])|'{_OPTION}', *(?='[^-])"),
    _rule(_NAMED, rf"['\"]{_NAME}\\?['\"] *: *(?=\\?['\"])"),
    _rule(_NAMED, rf"^[ -]{{0,40}}{_NAME}: +(?=(?:\S{{1,256}}|['\"].{{0,256}}['\"])\s*$)"),
    _rule("authorization", r"\bauthorization\\?['\"]?: *\\?['\"]?(?:bearer|basic|token) +"),
    _rule("bearer", r"\bbearer +(?=[\w.~+/=-]{16})"),
    # Clients that take a password after a letter. To pgbench and psql, -p is the port.
    _rule(" -p", rf"{_START}(?<!-h ){_MYSQL}{_ARGUMENTS}(?-i:-p)(?!\d+:\d)"),
    _rule("-p", rf"{_NOT_A_VALUE}{_MYSQL_TOOL}{_ARGUMENTS}['\"]?(?-i:-p)(?!\d+:\d)"),
    _rule("['\"]-p", rf"{_NOT_A_VALUE}{_MYSQL}{_ARGUMENTS}['\"](?-i:-p)(?![\"']|\d+:\d)"),
    _rule(
        "-p",
        rf"{_NOT_A_VALUE}{_P_CLIENT}(?:\.exe)?{_ARGUMENTS}['\"]?(?-i:-p)"
        r"(?! *\d+:\d)(?: +(?![ -]))?",
    ),
    # tpcc-mysql echoes its options, and then lists them.
    _rule("option p ", r"\b(?-i:option p with value) '(.{1,256})'"),
    _rule("pass", r"\[pass\]: (\S.{0,256})"),
    _rule(" -p", rf"\b(?:sqlcmd|bcp|osql)(?:\.exe)?{_ARGUMENTS}(?-i:-P) *"),
    _rule(" -p", r"\bsshpass +-p *"),
    _rule(" -a ", rf"\bredis-(?:cli|benchmark){_ARGUMENTS}-a +"),
    _rule(" -u", rf"\bcurl{_ARGUMENTS}(?:-u|--user) *['\"]?[^\s:]{{1,64}}:"),
    # SQL, Db2 and Oracle logins. `name/x@y` alone might be a branch or an image.
    _rule("identified", r"\bidentified +(?:with +\w{1,40} +)?by +(?=['\"]|\S{1,64}(?:;| default))"),
    _rule("pass", r"\bpassword +(?=')"),
    _rule("connect", r"\bconnect to +\S{1,64} +user +\S{1,64} +using +"),
    _rule(r"@[\w/(]", rf"(?<![\w./-]){_ORACLE_USER}/(\"[^\"]{{1,128}}\"|[^\s/@,]{{1,128}})@[\w/(]"),
    _rule(
        r"@[\w/(]",
        rf"\b{_ORACLE_LOGIN}\b.{{0,60}}?[ =\"'][\w$#]{{1,64}}/([^\s/@,]{{1,128}})@[\w/(]",
    ),
    _rule("sqlplus", r"\bsqlplus +(?:-\w{1,10} +){0,4}[\w$#]{1,64}/([^\s/@]{1,128})(?!\S)"),
)
_RULE_HINTS = {rule.hint for rule in _RULES}
#: How far around a line, in characters, to look for other rows of a table.
_REACH = 2000

_QUOTED = re.compile(
    r"""\\"(.{0,256}?)\\"|"((?:[^"\\]|\\.){0,256})"(?![^\s,;:)\]}&|\\'])"""
    r"""|'((?:[^'\\]|\\.){0,256})'|\{((?:[^}]|\}\}(?=[^\s}])){0,256})\}"""
)
# The string that a value stands in may end: at a quote, an escaped line feed or a closing tag.
_CLOSING = r"""\\?["'](?![^\s,;:)\]}|])|\\[nr]|</"""
_QUOTED_CELL = re.compile(r'"[^"]*"')
#: A string that ends where the value would begin, or a value that is masked already.
_NOTHING_LEFT = re.compile(r'"[,\]}]|\*\*\*[,;|&}]')
_SECRET_OPTION = re.compile(_OPTION, re.IGNORECASE)
_SECRET_ASSIGNMENT = re.compile(rf"(?:{_OPTION}|{_NAME})=(?=.)", re.IGNORECASE | re.DOTALL)
_CONNINFO = re.compile(r"password=.*[ ;]\w+=", re.IGNORECASE)
_MYSQL_PROGRAM = re.compile(rf"(?:.*[/\\])?(?:{_MYSQL}|{_MYSQL_TOOL}|{_P_CLIENT})", re.IGNORECASE)
_P_PROGRAM = re.compile(rf"(?:.*[/\\])?{_P_CLIENT}", re.IGNORECASE)
_SECRET_NAME = re.compile(_PASSWORD, re.IGNORECASE)


def names_a_password(name: str) -> bool:
    """Whether a setting of this name holds a password."""
    return _SECRET_NAME.fullmatch(name) is not None


def remove_passwords(text: str) -> str:
    """The text with each password or token replaced by `MASK`."""
    # One byte for each character, so that positions in it are positions in the text.
    plain = text.encode("ascii", "replace").lower().replace(b"\r", b"\n")
    pieces, done = [], 0
    for start, end in _suspect_lines(plain):
        line = text[start:end]
        cleaned = _clean(line, text[max(start - _REACH, 0) : start], text[end : end + _REACH])
        if cleaned != line:
            pieces += [text[done:start], cleaned]
            done = end
    return "".join([*pieces, text[done:]])


def remove_from_command(argv: Sequence[str]) -> list[str]:
    """The arguments with each password or token replaced by `MASK`."""
    cleaned = []
    previous = ""
    secret_flag = ""
    for argument in argv:
        assignment = _SECRET_ASSIGNMENT.match(argument)
        follows_option = _SECRET_OPTION.fullmatch(previous) and not argument.startswith("-")
        if follows_option or previous == secret_flag != "":
            cleaned.append(MASK)
        elif assignment and not _CONNINFO.match(argument):
            cleaned.append(assignment.group() + MASK)
        elif re.match(r"-p(?!\d+:\d).", argument) and _runs(_MYSQL_PROGRAM, cleaned):
            cleaned.append("-p" + MASK)
        elif (
            previous == "-p" and re.match(r"(?!-|\d+:\d).", argument) and _runs(_P_PROGRAM, cleaned)
        ):
            cleaned.append(MASK)
        else:
            cleaned.append(remove_passwords(argument))
        program = argument.rpartition("/")[2]
        secret_flag = "" if previous == secret_flag else secret_flag
        secret_flag = {"sshpass": "-p", "sqlcmd": "-P", "redis-cli": "-a"}.get(program, secret_flag)
        previous = argument
    return cleaned


def _runs(program: re.Pattern[str], arguments: Sequence[str]) -> bool:
    return any(
        program.fullmatch(argument) and before not in ("-h", "--host", "-U", "-d", "--name", "ssh")
        for before, argument in zip(["", *arguments], arguments)
    )


def _suspect_lines(plain: bytes) -> list[tuple[int, int]]:
    spans = set()
    for hint in _HINTS:
        found = plain.find(hint)
        while found >= 0:
            end = plain.find(b"\n", found)
            end = len(plain) if end < 0 else end
            spans.add((plain.rfind(b"\n", 0, found) + 1, end))
            found = plain.find(hint, end)
    return sorted(spans)


def _clean(line: str, before: str, after: str) -> str:
    lowered = line.lower()
    hinted = {hint for hint in _RULE_HINTS if hint.search(lowered)}
    separators = None
    for rule in _RULES:
        if rule.hint not in hinted or not rule.pattern.search(line):
            continue
        if separators is None:
            separators = _cell_separators(line, before.splitlines()[-2:] + after.splitlines()[1:2])
        pieces, done = [], 0
        for start, end in _secrets(line, rule, separators):
            if done <= start < end:
                pieces += [line[done:start], MASK]
                done = end
        line = "".join(pieces) + line[done:]
    return line


def _cell_separators(line: str, nearby: Sequence[str]) -> str:
    """What separates cells, if the line is a table's row: a value there ends with its cell."""
    row = _QUOTED_CELL.sub("", line)
    others = [_QUOTED_CELL.sub("", other) for other in nearby]
    return "".join(
        mark for mark in ",;|" if any(0 < row.count(mark) == other.count(mark) for other in others)
    )


def _secrets(line: str, rule: _Rule, separators: str) -> Iterator[tuple[int, int]]:
    stops = re.escape(rule.stops + separators)
    bare = re.compile(rf"(?:(?!{_CLOSING})(?:\\.|[^\s{stops}]))*")
    position = 0
    while match := rule.pattern.search(line, position):
        position = match.end()
        if rule.pattern.groups:
            yield from (match.span(group + 1) for group in range(rule.pattern.groups))
        elif _NOTHING_LEFT.match(line, position):
            continue
        elif quoted := _QUOTED.match(line, position):
            yield quoted.span(quoted.lastindex or 0)
            position = quoted.end()
        elif value := bare.match(line, position):
            yield position, position + len(value.group().rstrip(",;"))
            position = value.end()


def is_binary(content: bytes) -> bool:
    """Whether masking would corrupt it. No reader takes such a file, unless it is in UTF-16."""
    return content.startswith(BINARY_STARTS) or all(
        len(some) - len(some.translate(None, _CONTROLS)) > len(some) / 25
        for some in (content[:8192], content)
    )
