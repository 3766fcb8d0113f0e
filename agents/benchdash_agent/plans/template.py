"""`plan --new`: a commented plan that runs as it stands, and changes no existing table."""

from __future__ import annotations

import os
import pwd
import re
import shlex
import shutil
from pathlib import Path
from typing import Mapping

from benchdash_agent.messages import AgentError, command_line, say, show, warn
from benchdash_agent.plans.discovery import ENGINES, Database, database_for

_PLAN = """\
# Prepared statements against plain text, on {product}.
# Run it as it is, and then make the variants the things that you want to compare.
# {login_note}

[plan]
# Every workload runs with every variant at each of these numbers of connections.
threads = {threads}
# Three repetitions, and then more only where the result is unclear. A number is a fixed count.
repeat = until-decided
max_repeat = 16
time_limit = 30m
# Before each variant's turn, and not recorded.
warmup = 2s
# Added to every command.
options = {options}
# {tables_note}
{scripts}

# Ten seconds make a quick start. Results to rely on need a minute or more.
{workloads}

# The first variant is the baseline. Labels name it in the comparison: change them with its options.
# A variant can also have env, setup, teardown, expect (such as pti=off) and reboot.
[variant text]
options = --{option}={text}
labels = param.{parameter}={text}

[variant prepared]
options = --{option}={prepared}
labels = param.{parameter}={prepared}
"""
_SYSBENCH = """\
[workload point_select]
command = sysbench oltp_point_select --time=10 --report-interval=1 run

[workload read_only]
command = sysbench oltp_read_only --time=10 --report-interval=1 run"""
_PGBENCH = """\
[workload select_only]
command = pgbench --select-only --no-vacuum --time=10
    --jobs={{threads}} --client={{threads}} {name}"""
_PASSWORD_VARIABLES = {"mysql": "DB_PASSWORD", "postgresql": "PGPASSWORD"}


def write_new_plan(file: str, named: str) -> None:
    if file and not named and (file.lower() in ENGINES or "://" in file):
        file, named = "", file
    database = database_for(named)
    content = os.fsencode(plan_for(database))
    if file:
        try:
            with Path(file).open("xb") as output:
                output.write(content)
        except FileExistsError:
            raise AgentError(f"{file} exists. Name another file, or remove it.") from None
    else:
        show(content)
    if database.settings.get("password"):
        say(
            f"The password is not in the plan. Export it as {_PASSWORD_VARIABLES[database.engine]}."
        )
    for names in _programs(database.engine):
        if not any(map(shutil.which, names)):
            warn(f"The plan needs {names[0]}, which is not on PATH. Install it.")
    start = f"Wrote {file}. Run it with" if file else "Save this as plan.ini, and run it with"
    say(f"{start}: {command_line('plan', file or 'plan.ini')}")


def plan_for(database: Database) -> str:
    settings = database.settings
    for key, value in settings.items():
        if key != "password" and (not value.isprintable() or re.search(r"[{}$`\"\\]", value)):
            raise AgentError(f"The database's {key} has a character that a plan cannot hold.")
    # A database that was named is the user's own. Otherwise the plan makes and drops one.
    name = settings.get("dbname") or f"benchdash_{os.urandom(4).hex()}"
    parts = (_mysql if database.engine == "mysql" else _postgresql)(settings, name)
    note = f"Makes the database {name}, and drops it at the end."
    if settings.get("dbname"):
        note = f"Loads the benchmark's tables into {name} unless they are there, and leaves them."
    threads = ", ".join(map(str, sorted({1, max(2, min(os.cpu_count() or 2, 16))})))
    parameter = parts["option"].replace("-", "_")
    return _PLAN.format(threads=threads, parameter=parameter, tables_note=note, **parts)


def _programs(engine: str) -> list[tuple[str, ...]]:
    return [("sysbench",), ("mariadb", "mysql")] if engine == "mysql" else [("pgbench",), ("psql",)]


def _own_name() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return "root"


def _mysql(settings: Mapping[str, str], name: str) -> dict[str, str]:
    address = {key: settings[key] for key in ("host", "port", "socket") if settings.get(key)}
    if (
        "port" in address
        and "socket" not in address
        and address.get("host", "localhost") == "localhost"
    ):
        address["host"] = "127.0.0.1"  # To sysbench, localhost is the default socket.
    user = settings.get("user") or f"${{DB_USER:-{_own_name()}}}"
    password = "${DB_PASSWORD}" if settings.get("password") else "${DB_PASSWORD:-}"

    def login(prefix: str) -> str:
        words = [shlex.quote(f"--{prefix}{key}={value}") for key, value in address.items()]
        return " ".join([*words, f'"--{prefix}user={user}"'])

    program = "mysql" if shutil.which("mysql") and not shutil.which("mariadb") else "mariadb"
    client = (
        f'MYSQL_PWD="$DB_PASSWORD" {program} --no-defaults '
        f"--loose-disable-ssl-verify-server-cert {login('')}"
    )
    database, load = shlex.quote(name), "sysbench oltp_common {options} prepare"
    scripts = (
        f"setup = {client} -e 'CREATE DATABASE IF NOT EXISTS {name}'\n    {load}\n"
        f"teardown = {client} -e 'DROP DATABASE IF EXISTS {name}'"
    )
    if settings.get("dbname"):
        scripts = f"setup = {client} {database} -e 'SELECT 1 FROM sbtest1 LIMIT 0' ||\n    {load}"
    return {
        "product": "MariaDB or MySQL",
        "login_note": "A password comes from the variable DB_PASSWORD"
        + ("." if settings.get("user") else ", and another user from DB_USER."),
        "options": f"--db-driver=mysql {login('mysql-')}\n"
        f"    --mysql-password={password} --mysql-db={database} --table-size=100000",
        "scripts": scripts,
        "workloads": _SYSBENCH,
        "option": "db-ps-mode",
        "text": "disable",
        "prepared": "auto",
    }


def _postgresql(settings: Mapping[str, str], name: str) -> dict[str, str]:
    user = settings.get("user") or f"${{PGUSER:-{_own_name() if os.geteuid() else 'postgres'}}}"
    words = [shlex.quote(f"--{key}={settings[key]}") for key in ("host", "port") if key in settings]
    login, database = " ".join([*words, f'"--username={user}"']), shlex.quote(name)
    psql = f"psql --no-psqlrc --no-password {login}"
    # Without its step `d`, pgbench drops no table.
    load = f"pgbench {login} --initialize --init-steps=tgvp --scale=5 {database}"
    scripts = (
        f"setup = {psql} postgres -c 'CREATE DATABASE {name}'\n    {load}\n"
        f"teardown = {psql} postgres -c 'DROP DATABASE IF EXISTS {name}'"
    )
    if settings.get("dbname"):
        scripts = (
            f"setup = {psql} {database} -c 'SELECT FROM pgbench_accounts LIMIT 0' ||\n    {load}"
        )
    return {
        "product": "PostgreSQL",
        "login_note": "A password comes from PGPASSWORD or ~/.pgpass"
        + ("." if settings.get("user") else ", and another user from PGUSER."),
        "options": login,
        "scripts": scripts,
        "workloads": _PGBENCH.format(name=database),
        "option": "protocol",
        "text": "simple",
        "prepared": "prepared",
    }
