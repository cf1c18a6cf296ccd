"""`runner serve`, through real clients."""

import datetime
import ipaddress
import json
import os
import re
import signal
import subprocess
import time
from contextlib import closing, suppress

import psutil
import pytest
import sqlalchemy
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12
from pyhive.exc import OperationalError
from TCLIService import ttypes
from thrift.transport.TTransport import TTransportException

from tests.dbt.oracle import BIN, dbt
from tests.helpers import RUNNER, blocks, eventually, program, runner, write
from tests.services.clients import PASSWORD, beeline, connect, metadata, rows, serve
from tests.spark.conftest import Echo
from tests.spark.test_training import files as training_files

TABLE = "{{ config(materialized='table') }} "
FILES = {
    "sql/notes.sql": TABLE + "select id, concat('note ', id) as body from range(0, 200, 1, 4)",
    "sql/names.sql": "{{ config(materialized='view') }} select id, size(ner(body)) >= 0 as ok from {{ ref('notes') }}",
    "sql/all_of.sql": "select * from {{ ref('notes') }}",
    "sql/flip.sql": TABLE + "select 1 as a",
    "sql/p.yml": "models: [{name: notes, description: All notes., columns: [{name: body, description: The text.}]}]",
}


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    return Echo(tmp_path_factory.mktemp("echo"))


@pytest.fixture(scope="module")
def server(tmp_path_factory, checkpoint, echo):
    functions = {"ner": {"model": checkpoint("bert", "tokens")}, "translate": {"model": checkpoint("t5")}}
    settings = {"functions": functions | {"classify": {"model": echo.folder}}, "spark": {"spark.driver.memory": "640m"}}
    root = write(tmp_path_factory.mktemp("served"), FILES | {"runner.yml": json.dumps(settings, default=str)})
    assert (done := runner(root, "build")).returncode == 0, done.stderr
    with serve(root, RUNNER_PASSWORD=PASSWORD, HIVE_SERVER2_THRIFT_BIND_HOST="0.0.0.0") as started:
        yield started


def test_a_wrong_or_empty_password_is_refused(server):
    with pytest.raises(TTransportException, match="validating the login"):
        connect(server, "wrong")
    refused = beeline(f"jdbc:hive2://127.0.0.1:{server.port}/analytics", "", "select 1")
    assert (refused.returncode != 0, "validating the login" in refused.stderr) == (True, True)


def test_connections_have_every_function_and_their_own_settings(server):
    with connect(server) as one, connect(server) as other:
        rows(one, "use default")
        rows(one, "set spark.sql.session.timeZone = Pacific/Fiji")
        assert rows(other, "select current_schema(), current_timezone() = 'Pacific/Fiji'") == [("analytics", False)]
        for connection in (one, other):
            assert rows(connection, "select classify('a'), try_classify('poison'), size(chunks('Hi.'))") == [
                ("A", None, 1)
            ]
            assert rows(connection, "select ok from analytics.names where id = 3") == [(True,)]
        listed = {name for (name,) in rows(one, "show functions")}
        assert [row[:2] for row in rows(other, "show tables like 'notes'")] == [("analytics", "notes")]
        assert {"sentiment", "zero_shot", "answer", "embed", "similarity", "try_detect_language"} <= listed


def test_a_limit_infers_only_its_rows_and_a_refresh_none(server, echo):
    loads = echo.take("load")
    for _ in range(5):
        with connect(server) as connection:
            assert rows(connection, "select classify(body) from notes order by id desc limit 2") == [("NOTE 199",), ("NOTE 198",)]  # fmt: skip
    with connect(server) as connection:
        assert len(rows(connection, "select classify(body || '!') from notes limit 3")) == 3
    assert len(echo.events("text")) == 5
    loads += echo.take("load")
    assert len(loads) == len(set(loads)) <= os.cpu_count() + 3


def test_the_password_shows_nowhere_and_every_socket_is_on_loopback(server):
    with connect(server) as connection:
        shown = [rows(connection, sql) for sql in ("set", "set -v", "select '${env:RUNNER_PASSWORD}'")]
    family = [server.process, *server.process.children(recursive=True)]
    shown += [each.cmdline() for each in family] + [each.environ() for each in family[1:]]
    shown += [(server.root / name).read_text() for name in ("serve.log", "target/runner.log")]
    assert PASSWORD not in str(shown)
    sockets = [each.laddr for process in family for each in process.net_connections() if each.status == "LISTEN"]
    assert server.port in {each.port for each in sockets}
    assert {each.ip.removeprefix("::ffff:") for each in sockets} <= {"127.0.0.1", "::1"}


def test_the_metadata_follows_a_build_and_no_table_goes_missing(server):
    def columns(table):
        return [(row[3], row[5], row[11]) for row in metadata(connection, "GetColumns", tableName=table)]

    def tables():
        return {row[2]: (row[3], row[4]) for row in metadata(connection, "GetTables")}

    with connect(server) as connection:
        assert (tables()["notes"], tables()["names"][0]) == (("TABLE", "All notes."), "VIEW")
        assert columns("notes") == [("id", "BIGINT", ""), ("body", "STRING", "The text.")]
        write(server.root, {
            "sql/notes.sql": FILES["sql/notes.sql"].replace("as body", "as body, 1.5 as more"),
            "sql/flip.sql": "select 1 as a",
            "sql/added.sql": TABLE + "select 1 as a",
        })  # fmt: skip
        with subprocess.Popen([RUNNER, "build", "--project-dir", server.root]) as build:
            while build.poll() is None:
                assert {"notes", "names", "flip", "all_of"} <= tables().keys()
                assert rows(connection, "select a from flip") == [(1,)]
                time.sleep(0.3)
        assert build.returncode == 0
        eventually(lambda: "added" in tables() and tables()["flip"][0] == "VIEW" and len(columns("all_of")) == 3, 10)
        assert columns("notes")[2] == ("more", "DECIMAL(2,1)", "")
    engine = sqlalchemy.create_engine(f"hive://analyst:{PASSWORD}@127.0.0.1:{server.port}/analytics?auth=CUSTOM")
    inspector = sqlalchemy.inspect(engine)
    assert "analytics" in inspector.get_schema_names()
    assert [column["name"] for column in inspector.get_columns("notes")] == ["id", "body", "more"]
    assert {"notes", "added"} <= set(inspector.get_table_names())


def test_an_open_connection_gets_a_classifier_and_then_its_next_version(server, checkpoint):
    def answers():
        with suppress(OperationalError):
            return rows(connection, "select router('hinge squeaks 9').label, try_router(null)")

    with connect(server) as connection:
        for label in ("5", "7"):
            model = training_files(checkpoint("bert", "sequence"))["sql/router.sql"].replace("1, 5)", f"1, {label})")
            done = runner(write(server.root, {"sql/router.sql": model}), "build", "-s", "router")
            assert done.returncode == 0, done.stderr
            eventually(lambda label=label: answers() == [(label, None)])


def test_the_manuals_python_connects(server, monkeypatch, capsys):
    monkeypatch.setenv("RUNNER_PASSWORD", PASSWORD)
    (example,) = (block for block in blocks("python") if "pyhive" in block)
    exec(example.replace("10000", str(server.port)), {})
    assert re.fullmatch(r"\[\('IT WORKS WELL.',\)\]\n\[.*'notes'.*\]\n", capsys.readouterr().out)


def test_a_large_result_is_streamed(server):
    with connect(server) as connection, closing(connection.cursor(arraysize=10_000)) as cursor:
        cursor.execute("select repeat('x', 1000) from range(1000000)")
        assert sum(len(batch) for batch in iter(cursor.fetchmany, [])) == 1_000_000


def test_a_slow_query_holds_up_no_other_and_can_be_cancelled(server):
    with connect(server) as slow, connect(server) as quick:
        cursor = slow.cursor()
        cursor.execute("select count(*) from range(0, 2000, 1, 2000) where java_method('java.lang.Thread', 'sleep', 500L + 0 * id) <> ''", async_=True)  # fmt: skip
        time.sleep(2)
        assert rows(quick, "select count(*) from notes") == [(200,)]
        assert cursor.poll().operationState == ttypes.TOperationState.RUNNING_STATE
        cursor.cancel()
        assert cursor.poll().operationState == ttypes.TOperationState.CANCELED_STATE


def test_what_cannot_be_served_gets_one_line(server):
    for arguments, message in ((("--port", str(server.port)), "already in use"), (("--host", "0.0.0.0"), "needs TLS")):
        done = runner(server.root, "serve", *arguments)
        assert (done.returncode, len(done.stderr.splitlines()), message in done.stderr) == (2, 1, True)


def test_dbt_builds_through_it_and_its_work_is_there_after_a_restart_with_tls(server, tmp_path):
    program("dbt", BIN)
    write(tmp_path, {
        "dbt_project.yml": "name: outer\nprofile: shop",
        "models/by_dbt.sql": TABLE + "select ner(body) as e, translate(body) as t from analytics.notes where id < 2",
        "models/over_it.sql": "select count(t) as n from {{ ref('by_dbt') }}",
    })  # fmt: skip
    profile = {"method": "thrift", "host": "127.0.0.1", "port": server.port, "auth": "CUSTOM", "user": "dbt"}
    for _ in range(2):
        dbt(tmp_path, profile | {"password": PASSWORD}, "run")
    family = server.process.children(recursive=True)
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(60) == 0
    assert [each for each in psutil.wait_procs(family, 10)[1] if each.status() != psutil.STATUS_ZOMBIE] == []

    settings = json.loads((server.root / "runner.yml").read_text()) | {"serve": {"cert": "cert.pem", "key": "key.pem"}}
    write(server.root, certificate() | {"runner.yml": json.dumps(settings)})
    with serve(server.root) as again:
        url = eventually(lambda: [line for line in (server.root / "serve.log").read_text().split() if "jdbc:" in line])[
            0
        ]
        assert url == f"jdbc:hive2://127.0.0.1:{again.port}/analytics;ssl=true"
        file = server.root / "warehouse/.password"
        assert file.stat().st_mode & 0o777 == 0o600
        trusting = f"{url};sslTrustStore={server.root}/trust.p12;trustStorePassword=public"
        done = beeline(trusting, file.read_text(), "select n, ok, classify('z') as c from over_it, names where id = 0")
        assert done.stdout.split()[-2:] == ["n,ok,c", "2,true,Z"], done.stderr
        with pytest.raises(TTransportException):
            connect(again, file.read_text())


def certificate():
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=localhost")
    now = datetime.datetime.now(datetime.UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + datetime.timedelta(1))
    names = x509.SubjectAlternativeName([x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    signed = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    pem, locked = serialization.Encoding.PEM, serialization.BestAvailableEncryption(b"public")
    return {
        "cert.pem": signed.public_bytes(pem),
        "key.pem": key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
        "trust.p12": pkcs12.serialize_java_truststore([pkcs12.PKCS12Certificate(signed, b"server")], locked),
    }
