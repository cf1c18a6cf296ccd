"""Starting and stopping Spark's Thrift server."""

import os
import socket
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError

from udf_registry import machine
from udf_registry.bootstrap import Workspace
from udf_registry.config import Config
from udf_registry.errors import ProjectError
from udf_registry.server.access import HIVE, Access, decide_access, install_password
from udf_registry.spark.errors import explain
from udf_registry.spark.internals import Jvm, compiled
from udf_registry.spark.settings import added
from udf_registry.spark.start import stop_spark

# Spark's default pool runs its jobs in order even under the fair scheduler.
_POOLS = '<allocations><pool name="default"><schedulingMode>FAIR</schedulingMode></pool></allocations>'
_SPARE_SLOTS = 2  # So that a quick query need not wait for a long one's tasks to end.
TAG = "spark.databricks.delta.commitInfo.userMetadata"


@dataclass
class Server:
    workspace: Workspace
    host: str
    port: int
    access: Access
    _thrift: Any = None
    _sessions: Any = None

    @property
    def url(self) -> str:
        host = socket.getfqdn() if self.host in ("0.0.0.0", "::") else self.host
        address = f"[{host}]" if ":" in host else host
        return f"jdbc:hive2://{address}:{self.port}/{self.workspace.config.schema}" + ";ssl=true" * self.access.tls

    def open(self) -> None:
        """Returns once it accepts connections."""
        jvm = Jvm(self.workspace.spark)
        rule, listing = (compiled(jvm.root, __package__, name).newInstance() for name in ("LimitFirst", "HiveListing"))
        jvm.session.extensions().injectOptimizerRule(rule.builder())
        jvm.session.extensions().injectParser(listing)
        try:
            self._thrift = jvm.sql("hive.thriftserver.HiveThriftServer2").startWithSparkSession(jvm.session, False)
        except Py4JError as error:
            raise ProjectError(f"the server did not start: {explain(error)}") from error
        (service,) = (each for each in self._thrift.getServices() if each.getName() == "CLIService")
        self._sessions = service.getSessionManager().getOperationManager().sessionToContexts()
        listing.watch(self._sessions)
        for _ in range(300):
            with suppress(OSError), socket.create_connection((self.host, self.port), timeout=1):
                return
            time.sleep(0.1)
        raise ProjectError(f"the server did not start. See {self.workspace.config.log}.")

    def sessions(self) -> list[Any]:
        """The JVM's session of each open connection."""
        if self._sessions is None:
            return []
        # Of a copy, since py4j reads a map key by key, and a connection may close meanwhile.
        return list(Jvm(self.workspace.spark).root.java.util.HashMap(self._sessions).values())

    def close(self) -> None:
        if self._thrift is not None:
            with suppress(Py4JError, OSError):
                self._thrift.stop()
        stop_spark(self.workspace.spark)


@contextmanager
def serving(config: Config, host: str, port: int) -> Iterator[Server]:
    """A server that is ready to `open`."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        access = decide_access(config, host, scratch)
        if cause := _why_not_free(host, port):
            raise ProjectError(f"cannot listen on {host}:{port}: {cause}. Choose another --port or --host.")
        for name in [name for name in os.environ if name.startswith("HIVE_SERVER2_")]:  # They would beat the settings.
            del os.environ[name]
        workspace = Workspace(replace(config, spark=_settings(config, host, port, access, scratch)), serving=True)
        server, jvm = Server(workspace, host, port, access), Jvm(workspace.spark)
        try:
            if access.password is not None:
                install_password(jvm.root, access.password, scratch / "classes")
            yield server
        finally:
            server.close()


def _settings(config: Config, host: str, port: int, access: Access, scratch: Path) -> dict[str, str]:
    (scratch / "classes").mkdir()
    (scratch / "pools.xml").write_text(_POOLS)
    ours = {
        "spark.master": f"local[{machine.workers() + _SPARE_SLOTS}]",
        "spark.scheduler.mode": "FAIR",
        "spark.scheduler.allocation.file": (scratch / "pools.xml").as_uri(),
        "spark.sql.thriftServer.incrementalCollect": "true",
        # It would undo LimitFirst.
        "spark.sql.optimizer.excludedRules": "org.apache.spark.sql.catalyst.optimizer.PushProjectionThroughLimit",
        # With no web page to show them, past statements would only fill the heap.
        "spark.sql.ui.retainedExecutions": "20",
        "spark.ui.retainedJobs": "50",
        "spark.ui.retainedStages": "50",
        HIVE + "logging.operation.enabled": "false",
        "spark.hive.exec.scratchdir": (scratch / "hive").as_uri(),
        TAG: f"runner serve {uuid.uuid4()}",
    }
    fixed = {
        **added(config.spark, "spark.driver.extraClassPath", [str(scratch / "classes")]),
        HIVE + "thrift.bind.host": host,
        HIVE + "thrift.port": str(port),
    }
    theirs = {key: value for key, value in config.spark.items() if "hive.server2." not in key}
    return ours | theirs | access.settings | fixed


def _why_not_free(host: str, port: int) -> str | None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        return os.strerror(error.errno or 0).lower()
    return None
