"""One step of a build: the hooks, the materialization, and the tests that stand between it and publishing."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from pyspark.sql import DataFrame

from udf_registry.errors import RunnerError
from udf_registry.names import Relation
from udf_registry.planner.filling import INFERRING
from udf_registry.runner.blame import blame
from udf_registry.runner.checking import run_checks
from udf_registry.runner.compiling import Compiler
from udf_registry.runner.connection import Live
from udf_registry.runner.execution import Executor
from udf_registry.runner.materializations import Materializer
from udf_registry.runner.nodes import Model, Node, Seed, Source, is_classifier
from udf_registry.runner.project import Project
from udf_registry.runner.results import Result, summed
from udf_registry.runner.steps import Step

log = logging.getLogger(__name__)
Outcomes = dict[Node, Result]


@dataclass(frozen=True)
class Performer:
    project: Project
    executor: Executor
    full_refresh: bool
    _opened: set[Source] = field(default_factory=set)

    def perform(self, step: Step) -> Outcomes:
        connection = Live(self.executor, stores=True, opened=self._opened)
        compiler = Compiler(self.project, connection, self.full_refresh)
        if not (step.builds and isinstance(node := step.node, Model | Seed)):
            return dict(run_checks(self.executor, compiler, step.checks).items()) if step.checks else {}
        start, sql = time.perf_counter(), ""
        result = Result(node.unique_id, "success", inference=connection.account)
        outcomes: Outcomes = {node: result}
        outcomes |= {each: Result(each.unique_id, "skipped", f"{node.name} was not built") for each in step.checks}
        check = partial(self._check, step, compiler, outcomes) if step.checks else None
        materializer = Materializer(self.executor, result, check)
        try:
            self._run_hooks(node, "pre_hook", compiler)
            if isinstance(node, Seed):
                result.message = materializer.seed(node)
            else:
                compiler.save(node, sql := compiler.sql(node))
                if node.config.materialized == "view":
                    result.message = materializer.view(node, sql)
                else:
                    result.message = materializer.table(node, sql, compiler.is_incremental(node))
                if is_classifier(node):
                    result.message += "; " + self._train(node, compiler.refreshes(node))
            self._run_hooks(node, "post_hook", compiler)
        except Exception as error:
            log.debug("%s failed", node.path, exc_info=True)
            result.status, result.message = "error", blame(self.project, node, error, sql)
        result.inference = summed(connection.account)
        result.execution_time = round(time.perf_counter() - start, 3)
        return outcomes

    def _check(self, step: Step, compiler: Compiler, outcomes: Outcomes, state: DataFrame) -> None:
        assert step.node
        staged = Relation("global_temp", f"staged__{step.node.name}")
        state.createOrReplaceGlobalTempView(staged.name)
        try:
            results = run_checks(self.executor, compiler.reading(step.node, staged), step.checks)
        finally:
            with suppress(Exception):
                state.sparkSession.catalog.dropGlobalTempView(staged.name)
        outcomes.update(results.items())
        if failed := [check.name for check, result in results.items() if result.failed]:
            raise RunnerError(f"not published, because of the test {', '.join(failed)}")

    def _run_hooks(self, node: Model | Seed, which: str, compiler: Compiler) -> None:
        for hook in getattr(node.config, which):
            try:
                if sql := compiler.statement(which, hook, node).strip():
                    compiler.connection.query(sql)
            except RunnerError as error:
                raise RunnerError(str(error).removeprefix(f"{which}: "), which) from error

    def _train(self, model: Model, refresh: bool) -> str:
        from udf_registry.training.classifier import Recipe, update_classifier

        settings = model.config.model_dump(include=set(Recipe.__dataclass_fields__))
        workspace, progress = self.executor.workspace, self.executor.progress
        table = workspace.warehouse.store.table(model.relation)
        with INFERRING:
            return update_classifier(workspace, model.name, table, Recipe(**settings), refresh, progress)
