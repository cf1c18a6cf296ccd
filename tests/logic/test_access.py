import pytest

from tests.helpers import write
from udf_registry.config import load_config
from udf_registry.errors import ProjectError
from udf_registry.functions import memory
from udf_registry.server.access import decide_access


def access(root, settings, host="127.0.0.1"):
    return decide_access(load_config(write(root, {"runner.yml": settings})), host, root)


def test_ldap_and_kerberos_settings_pass_through(tmp_path):
    found = access(
        tmp_path, "spark: {hive.server2.authentication: LDAP, spark.hadoop.hive.server2.authentication.ldap.url: u}"
    )
    assert found.settings == {
        "spark.hive.server2.authentication": "LDAP",
        "spark.hive.server2.authentication.ldap.url": "u",
    }
    assert found.password is None


@pytest.mark.parametrize(
    ("settings", "host", "message"),
    [
        ("spark: {spark.hive.server2.authentication: NOSASL}", "localhost", "choose LDAP or KERBEROS"),
        ("spark: {spark.hive.server2.transport.mode: http}", "localhost", "HTTP transport"),
        ("", "", "needs TLS"),
        ("serve: {cert: a.pem}", "localhost", "both `cert` and `key`"),
        ("serve: {cert: runner.yml, key: runner.yml}", "localhost", "must be a PEM certificate"),
    ],
)
def test_what_would_leave_the_server_open_is_refused(tmp_path, settings, host, message):
    with pytest.raises(ProjectError, match=message):
        access(tmp_path, settings, host)


def test_an_empty_password_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNNER_PASSWORD", "")
    with pytest.raises(ProjectError, match="is empty"):
        access(tmp_path, "")


def test_workers_forget_their_oldest_results(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "MOST_BYTES", 200_000)
    seen = []

    def ask(number):
        return memory.remembered(tmp_path, "f", lambda rows: seen.extend(rows) or ["x" * 5000], [(number,)])

    for number in (*range(200), 199, 0):
        assert ask(number) == ["x" * 5000]
    assert seen[199:] == [(199,), (0,)]
    assert (tmp_path / "recent.db").stat().st_size < 300_000
