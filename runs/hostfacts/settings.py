"""All the settings in a `db` part that can be compared, and how a benchmark reached its server.

Few of these are dimensions: hundreds in every run would slow filters and bury the facets.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from runs.dimensions import CONNECTION, KEY
from runs.hostfacts.facts import FORMAT

EMPTY = "(empty)"
_LONGEST_VALUE = 200
_SWITCHES = ("on", "off", "yes", "no", "auto")
#: Names that differ between any two servers or moments. A switch is kept whatever its name.
_INCIDENTAL = re.compile(
    r"""(^|_)(file|filename|basename|path|directory|directories|socket)$ | dir$
      | ^(log_error|log_bin_index|relay_log|relay_log_index|secure_file_priv|ssl_ca|ssl_cert)$
      | (^|_)(port|host|hostname|address|addresses|id|uid|uuid|pids)$
      | ^(cluster|application|wsrep_node|wsrep_cluster|group_replication_group)_name$
      | gtid_.*(pos|state|executed|purged|owned)$ | _position$ | ^(last_gtid|timestamp)$
      | ^(system_time_zone|rand_seed\d|error_count|warning_count)$
      | (password|passphrase|passwd|secret|token|conninfo|command|_auth|_key|_user)$ | ^init_
      # The next say again what `db_version`, `arch` or other settings say.
      | ^(server_|innodb_)?version(_num|_comment|_source_revision|_compile_\w+)?$
      | ^(shared_memory_size\w*|num_os_semaphores)$""",
    re.VERBOSE,
)
#: Former names that a server shows beside the present one, or in place of it.
_RENAMED = {
    "tx_isolation": "transaction_isolation",
    "tx_read_only": "transaction_read_only",
    "storage_engine": "default_storage_engine",
}
_FLAGS = re.compile(r"\w+=\w+(,\w+=\w+)+")


def read_settings(part: Mapping[str, Any]) -> dict[str, str]:
    """As `setting.NAME`, with `connection`. A part that cannot be read has none."""
    variables = part.get("variables")
    if part.get("format") != FORMAT or not isinstance(variables, Mapping):
        return {}
    settings = {}
    for name, value in variables.items():
        if isinstance(value, str):
            settings.update(_entries(name.lower(), value))
    if part.get("connection") in ("socket", "tcp"):
        settings[CONNECTION] = part["connection"]
    return settings


@lru_cache(maxsize=8192)
def _entries(name: str, value: str) -> dict[str, str]:
    """A list of flags, such as `optimizer_switch`, gives an entry for each."""
    key = f"setting.{_RENAMED.get(name, name)}"
    is_incidental = _INCIDENTAL.search(name) and value.lower() not in _SWITCHES
    if is_incidental or "/" in value or not KEY.fullmatch(key):
        return {}
    if _FLAGS.fullmatch(value):
        flags = (flag.split("=") for flag in value.split(","))
        return {f"{key}.{flag.lower()}": state for flag, state in flags}
    return {key: printable(value) or EMPTY}


def printable(value: str) -> str:
    return "".join(filter(str.isprintable, " ".join(value.split())))[:_LONGEST_VALUE]


#: A run with none of these has no `connection_of`.
ADDRESS_OPTIONS = ("param.host", "param.pgsql_host", "param.mysql_host", "param.mysql_socket")


def connection_of(dimensions: Mapping[str, str]) -> str:
    """`socket` or `tcp`, where the options of sysbench or pgbench say which; else ""."""
    if dimensions.get("tool") == "pgbench":
        host = dimensions.get("param.host", "")
    elif dimensions.get("db") == "postgresql":
        host = dimensions.get("param.pgsql_host", "")
    else:
        host = dimensions.get("param.mysql_host", "")
        if "param.mysql_socket" in dimensions or host == "localhost":
            return "socket"
    return host and ("socket" if host[0] in "/@" else "tcp")
