"""Keeping a server's catalog and functions in step with the warehouse, which builds change from outside."""

import logging
import threading
import time

from py4j.protocol import Py4JError

from udf_registry.catalog.keeping import keep_views
from udf_registry.catalog.store import View
from udf_registry.errors import RunnerError
from udf_registry.functions import trained
from udf_registry.functions.declarations import TRY
from udf_registry.names import Relation
from udf_registry.server.thrift import TAG, Server
from udf_registry.spark import delta
from udf_registry.spark.errors import explain
from udf_registry.spark.start import is_running

log = logging.getLogger(__name__)
_PATIENCE = 30  # Seconds for a client's CREATE TABLE to go from its Delta commit to the catalog.


class Follower:
    def __init__(self, server: Server) -> None:
        self._server, self._workspace = server, server.workspace
        self._failed: dict[Relation, View | int] = {}
        self._versions: dict[str, str] = {}  # Of the classifiers.
        for name in sorted(self._workspace.library.declared.keys() - trained.notes(self._workspace.config).keys()):
            self._register(name)

    def follow(self, stop: threading.Event) -> None:
        took = 0.0
        while not stop.wait(max(0.5, 4 * took)):  # A large or distant warehouse is looked at less often.
            start = time.monotonic()
            try:
                self.catch_up()
            except (OSError, Py4JError) as error:
                if not is_running(self._workspace.spark):
                    raise RunnerError(f"Spark has stopped. See {self._workspace.config.log}.") from error
                log.warning("The warehouse could not be read: %s", explain(error))
            took = min(time.monotonic() - start, 1)
        keep_views(self._workspace.warehouse)

    def catch_up(self) -> None:
        warehouse = self._workspace.warehouse
        renewed = self._follow_classifiers()
        if warehouse.entries.persistent:  # Builds tell the metastore themselves.
            return
        keep_views(warehouse)
        stored = warehouse.named_in(None)
        for relation in warehouse.attached.keys() - stored.keys():
            if warehouse.store.read(relation) is None:
                del warehouse.attached[relation]
                warehouse.entries.remove(relation)
        known = {relation: each for relation, (each, _) in warehouse.attached.items()} | self._failed
        changed = {
            name for name, each in stored.items() if known.get(name) != each and not self._is_being_created(name)
        }
        if not changed and not renewed:
            return
        words = {relation.name for relation in changed} | renewed
        for relation, each in stored.items():  # A view's columns follow those of what it reads.
            if isinstance(each, View) and any(word in each.sql.lower() for word in words):
                changed.add(relation)
                words.add(relation.name)
        problems = warehouse.put_all({relation: each for relation, each in stored.items() if relation in changed})
        for relation in changed:
            self._failed.pop(relation, None)
        for relation, cause in problems.items():
            log.warning("%s cannot be opened: %s", relation, cause)
            self._failed[relation] = stored[relation]

    def _is_being_created(self, relation: Relation) -> bool:
        """Spark fails a client's CREATE TABLE if the catalog has the name before Spark has put it there."""
        warehouse = self._workspace.warehouse
        if warehouse.entries.get(relation) is not None:
            return False
        commit = delta.commit_info(warehouse.store.table(relation))
        ours = commit.get("userMetadata") == self._workspace.spark.conf.get(TAG)
        return ours and time.time() - commit["timestamp"] / 1000 < _PATIENCE

    def _follow_classifiers(self) -> set[str]:
        library = self._workspace.library
        now = {name: note["version"] for name, note in trained.notes(self._workspace.config).items()}
        renewed = {name for name, version in now.items() if self._versions.get(name) != version}
        self._versions = now
        for name in renewed:
            library.renew(name)
            if self._register(name):
                for session in self._server.sessions():
                    for each in (name, TRY + name):
                        library.registry.share(each, session)
        return renewed

    def _register(self, name: str) -> bool:
        try:
            self._workspace.library.register([name])
        except RunnerError as error:
            log.warning("A function is missing from this server. %s", error)
            return False
        return True
