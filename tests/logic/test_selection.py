import shutil

import pytest
from click.testing import CliRunner

from tests.dbt.oracle import PROJECT
from tests.helpers import write
from udf_registry.cli.main import main
from udf_registry.config import load_config
from udf_registry.runner.blame import pointer
from udf_registry.runner.graph import Graph
from udf_registry.runner.project import Project
from udf_registry.runner.selection import select
from udf_registry.runner.steps import plan_steps


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return shutil.copytree(PROJECT, tmp_path_factory.mktemp("selection") / "p")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("-s latest", "latest"),
        ("-s +latest", "latest orders ranked stg_orders"),
        ("-s 1+latest+1", "customer_totals latest order_state ranked"),
        ("-s ranked+ --exclude tag:daily", "customer_totals latest ranked"),
        (
            "-s @stg_customers",
            "customer_totals customers latest order_state orders ranked raw.people stg_customers stg_orders",
        ),
        ("-s order_log status_*", "order_log status_counts status_days"),
        ("-s tag:daily,tag:orders", "order_state"),
        ("-s path:models/marts", "customer_totals status_counts"),
        ("-s models/daily/order_log.sql", "order_log"),
        ("-s shop.marts", "customer_totals status_counts"),
        ("-s marts.*", "customer_totals status_counts"),
        ("-s source:raw+1", "raw.people stg_customers"),
        ("-s config.materialized:ephemeral", "latest ranked"),
        ("-s retired", ""),
    ],
)
def test_selectors(project, arguments, expected):
    kinds = [word for kind in ("model", "seed", "source") for word in ("--resource-type", kind)]
    done = CliRunner().invoke(
        main, ["ls", *arguments.split(), *kinds, "--output", "name", "--project-dir", str(project)]
    )
    assert (done.exit_code, sorted(done.stdout.split())) == (0, expected.split())
    assert ("matches nothing" in done.stderr) == (not expected)


def test_a_test_goes_with_any_node_that_it_reads(project):
    graph = Graph(Project(load_config(project)))
    names = [node.name for node in select(graph, ["stg_customers"], ["test_name:unique"])]
    assert names == ["stg_customers", "not_null_stg_customers_customer_id", "relationships_order_state_customer_id"]


def test_a_test_of_two_tables_guards_its_own_unless_the_other_is_built_from_it(tmp_path):
    def points_to(other):
        return f"columns: [{{name: id, tests: [{{relationships: {{to: \"ref('{other}')\", field: id}}}}]}}]"

    write(tmp_path, {
        "sql/a.sql": "", "sql/z.sql": "", "sql/m.sql": "", "sql/n.sql": "{{ ref('m') }}",
        "sql/p.yml": f"models: [{{name: a, {points_to('z')}}}, {{name: m, {points_to('n')}}}]",
    })  # fmt: skip
    graph = Graph(Project(load_config(tmp_path)))
    guarded = {
        step.node.name: [other.node.name for other in step.after]
        for step in plan_steps(graph, graph.nodes)
        if step.checks
    }
    assert guarded == {"a": ["z"], "n": ["m"]}


def test_a_test_that_calls_a_classifier_waits_for_its_training(tmp_path):
    write(tmp_path, {"sql/r.sql": "{{ config(materialized='classifier') }}", "sql/tests/t.sql": "select r('a')"})
    graph = Graph(Project(load_config(tmp_path)))
    training, testing = plan_steps(graph, graph.nodes)
    assert (training.checks, testing.checks, testing.parents) == ([], graph.checks, [training])


@pytest.mark.parametrize(("line", "expected"), [(5, "line 3: , bdy"), (3, "line 2: select {{ columns() }}")])
def test_an_error_points_at_the_line_in_the_users_file(line, expected):
    source = "{{ config(tags='x') }}\r\nselect {{ columns() }}\r\n, bdy\r\nfrom t"
    compiled = "\nselect a,\n  b,\n  c\n, bdy\nfrom t"
    assert pointer(Exception(f"line {line} pos 2"), compiled, source).split("\n")[1].strip() == expected


def test_the_shell_completes_nodes(project):
    words = f"runner build --project-dir {project} -s stg_"
    environment = {"_RUNNER_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": "5"}
    done = CliRunner().invoke(main, prog_name="runner", env=environment)
    assert done.stdout.split() == ["plain,stg_customers", "plain,stg_orders"]
