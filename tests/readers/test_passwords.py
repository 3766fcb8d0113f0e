import json

import pytest

from benchdash_agent.passwords import remove_from_command, remove_passwords

# `§` stands for the secret.
WITH_SECRETS = [
    "sysbench oltp_read_only --mysql-password=§ --threads=8 run",
    "sysbench --pgsql-password § --threads=8",
    "sysbench --mysql-password='§ §' run",
    'sysbench --mysql-password="§ §" run',
    "mysql -uroot -p§ -e 'select 1'",
    "/usr/bin/mariadb-admin -h db1 -p'§' status",
    "sqlcmd -S db1 -U sa -P § -Q go",
    "sshpass -p § ssh db1",
    "./tpcc_start -h127.0.0.1 -P3306 -uroot -p§ -w10",
    "tpcc_load -h db1 -u root -p § -w 10",
    'tpcc_start "-uroot" "-p§" -w20',
    'mysql "-uroot" "-p§" tpcc',
    "option p with value '§'",
    "       [pass]: §",
    "mysqlbinlog -R -p§ binlog.000001",
    "obclient -h db1 -P2881 -p§",
    "mydumper -u root -p § -B tpcc",
    "pt-table-checksum -u root -p §",
    "mongosh -u root -p §",
    "curl -u lab:§ http://db1/",
    "PGPASSWORD=§ pgbench -c 8",
    "export MYSQL_PWD=§; sysbench",
    "docker run -e MYSQL_ROOT_PASSWORD=§ mysql",
    "postgresql://bench:§@db1:5432/bench",
    "jdbc:mysql://db1/x?user=a&password=§&ssl=true",
    "host=db1 password=§ dbname=bench",
    "DRIVER={ODBC Driver 18};UID=sa;PWD=§;Encrypt=yes",
    "DRIVER={ODBC Driver 18};UID=sa;PWD={§;§};Encrypt=yes",
    "Password=§;User ID=sa",
    "sqlplus bench/§@orcl",
    "sqlplus -s bench/§ as sysdba",
    "Error in Virtual User 1: system/§@//db1:1521/pdb",
    "db2 connect to tpcc user db2inst1 using §",
    "CREATE USER bench IDENTIFIED BY '§';",
    "ALTER ROLE bench WITH PASSWORD '§';",
    "Changed tpcc:pg_pass from § to § for PostgreSQL",
    "Changed connection:system_password from § to § for Oracle",
    "Value § for tpch:mysql_tpch_pass is the same as existing value §, no change made",
    "Value § for tpcc:trafodion_pass is the same as existing value §, no change made",
    '{"dict": "tpcc", "key": "pg_pass", "value": "§"}',
    " pg_superuserpass    = §",
    "hammerdb>diset tpcc maria_pass §",
    "diset('connection','mssqls_pass','§')",
    "tpcc {pg_user tpcc pg_pass § pg_dbase tpcc} tpch {pg_tpch_pass {§ §} db2_pass §}",
    'set password "§" ;# Password for the user',
    "<mysql_pass>§</mysql_pass>",
    "Vuser 1:login_command mysqlconnect -user root -password §",
    '{"pg_pass": "§", "tps": 12.5}',
    '{"command": "sysbench --mysql-password=§", "tps": 12.5}',
    '{"command": ["sysbench", "--mysql-password", "§"], "tps": 12.5}',
    '{"log": "PGPASSWORD=§\\ntps = 12.5"}',
    "  password: §",
    "curl -H 'Authorization: Bearer §' http://db1/",
    "BENCHDASH_TOKEN=§ benchdash-agent flush",
    "command,threads,tps\nsysbench --mysql-password=§,8,12.5\n",
    "| command | tps |\n|x --mysql-password=§|12.5|\r\n",
]
WITHOUT = [
    "pgbench -p5432 -h mysql -c 8",
    "pgbench -h mysql -p5432",
    "pgbench -h pt-db -p 5432 -c 8",
    "mkdir -p tpcc_start/logs && mkdir -p out",
    "tpcc_start -w1; mkdir -p out",
    'tpcc_load -u root -p "" -w 10',
    "tpcc_load -u root -p -w 10",
    "option P with value '3306'",
    "docker run --name mongo -p 27017:27017 mongo",
    "ssh root@mongo -p 2222",
    "mysql -u root -p tpcc",
    "mysql -P3306 -p -e 'select 1'",
    "docker run --name mysql -p3306:3306 image",
    "sysbench --mysql-password= --threads=8",
    '["--mysql-password=", "--threads=8"]',
    "psql --no-password bench",
    "Access denied for user 'a'@'b' (using password: YES)",
    'FATAL: password authentication failed for user "bench"',
    "Enter password: sysbench 1.0.20",
    "Password: pgbench (15.4)",
    "user,password,tps\n",
    "test pg_pass tps\n",
    "first_pass=3 bypass=on ms_per_token=2.5",
    "PWD=/home/lab",
    "branch,tps\nfeature/pti@1a2b3c,12\n",
    "http://db1:8000/runs?by=a@b",
    "Hammerdb Log @ Mon May 31 23:14:48 UTC 2021",
]


@pytest.mark.parametrize("secret", ["hunter2", "Zq!9$x%(é"])
@pytest.mark.parametrize("template", WITH_SECRETS)
def test_only_the_secret_is_replaced(template, secret):
    cleaned = remove_passwords(template.replace("§", secret))
    assert cleaned == template.replace("§ §", "§").replace("§;§", "§").replace("§", "***")
    assert remove_passwords(cleaned) == cleaned


@pytest.mark.parametrize("text", WITHOUT)
def test_text_without_a_secret_is_untouched(text):
    assert remove_passwords(text) == text


@pytest.mark.parametrize("secret", ["a,b", "a;b", "a@b", 'a"b', "a\\b", "a&b", "a}b"])
def test_punctuation_does_not_end_a_password(secret):
    assert remove_passwords(f"x --mysql-password={secret} run") == "x --mysql-password=*** run"


def test_json_stays_valid_around_a_quoted_password():
    document = json.dumps({"command": 'sysbench --mysql-password="a b" run', "tps": 1})
    assert json.loads(remove_passwords(document))["command"].endswith('="***" run')


@pytest.mark.parametrize(
    "template",
    [
        ["sysbench", "--mysql-password=§", "--threads=8"],
        ["sysbench", "--pgsql-password", "§", "run"],
        ["env", "PGPASSWORD=§", "pgbench", "-p5432"],
        ["./tpcc_start", "-P", "3306", "-p", "§", "-w", "10"],
        ["./tpcc_start", "-p§"],
        ["/usr/bin/mysql", "-p§", "-P3306"],
        ["sshpass", "-p", "§", "ssh", "-p", "22", "db1"],
        ["pgbench", "-h", "mysql", "-p5432", "password='§' host=db1"],
    ],
)
def test_a_whole_argument_is_replaced_even_with_spaces(template):
    cleaned = remove_from_command([part.replace("§", "two words") for part in template])
    assert cleaned == [part.replace("§", "***") for part in template]
