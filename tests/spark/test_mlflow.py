"""Other people's MLflow models as functions, and ours as MLflow models."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import mlflow
import pytest
import transformers
from mlflow.types import ColSpec, Schema
from pyspark.errors import PythonException

import udf_registry
from tests.helpers import NO_NETWORK, ROOT, free_port, query, running, write
from tests.spark.conftest import Site
from tests.spark.test_training import files
from udf_registry.errors import ProjectError
from udf_registry.spark.errors import explain

OWN = """
import mlflow, transformers

class Own(mlflow.pyfunc.PythonModel):
    def load_context(self, context):
        folder = context.artifacts["saved"]
        {load}

    def predict(self, context, model_input, params=None):
        texts = model_input.iloc[:, 0].tolist()
        return {predict}

mlflow.models.set_model(Own())
"""
CLASSIFIER = {"load": "self.run = transformers.pipeline('text-classification', folder)", "predict": "[each['label'] for each in self.run(texts)]"}  # fmt: skip
SUMMARIZER = {
    "load": "self.words, self.model = (kind.from_pretrained(folder) for kind in (transformers.AutoTokenizer, transformers.AutoModelForSeq2SeqLM))",
    "predict": "['>' + self.words.decode(self.model.generate(self.words(t, return_tensors='pt').input_ids, max_new_tokens=3)[0]) for t in texts]",
}
ELSEWHERE = """import sys, mlflow, pandas
sys.path[:] = [path for path in sys.path if path != sys.argv[2]]
model = mlflow.pyfunc.load_model(sys.argv[1])
print(model.predict(pandas.DataFrame({"text": ["the lid was cracked again"], "max_words": [3]})).result[0])
assert ".zip" in sys.modules["udf_registry"].__file__"""


def own(folder, saved, parts, **options):
    write(folder, {"own.py": OWN.format(**parts)})
    options = {"pip_requirements": []} | options
    mlflow.pyfunc.save_model(
        folder / "model", python_model=str(folder / "own.py"), artifacts={"saved": str(saved)}, **options
    )
    return {"model": folder / "model"}


def test_peoples_own_models_are_functions(tmp_path, checkpoint):
    saved = checkpoint("distilbert", "sequence")
    pipeline = transformers.pipeline("text-classification", str(saved))
    mlflow.transformers.save_model(pipeline, str(tmp_path / "flavor"), pip_requirements=[])
    named = mlflow.models.ModelSignature(Schema([ColSpec("string", "message")]), Schema([ColSpec("string")]))
    site = Site(tmp_path / "p", {
        "classify": own(tmp_path / "a", saved, CLASSIFIER, signature=named),
        "summarize": own(tmp_path / "b", checkpoint("bart"), SUMMARIZER),
        "flavor": {"model": tmp_path / "flavor"},
    })  # fmt: skip
    ((label, summary, flavor),) = site.planned(
        "select classify('nice lamp'), summarize('nice lamp'), flavor('nice lamp')"
    )
    (expected,) = pipeline("nice lamp")
    assert (label, summary[0], flavor.label) == (expected["label"], ">", expected["label"])
    assert [kind for _, kind in site.columns] == ["string", "string", "struct<label:string,score:double>"]


def test_a_model_for_transformers_4_names_the_version_and_runs_in_its_own_environment(
    tmp_path, checkpoint, monkeypatch
):
    parts = {"load": "self.run = transformers.pipeline('summarization', folder, tokenizer=transformers.PreTrainedTokenizerFast(tokenizer_file=folder + '/tokenizer.json', pad_token='<pad>', model_input_names=['input_ids', 'attention_mask']))"}  # fmt: skip
    parts["predict"] = (
        "[transformers.__version__ + self.run(text, max_new_tokens=3)[0]['summary_text'] for text in texts]"
    )
    needs = ["transformers==4.57.6", f"torch=={metadata.version('torch')}"]
    model = own(tmp_path / "old", checkpoint("bart"), parts, pip_requirements=needs)
    with pytest.raises(PythonException) as caught:
        Site(tmp_path / "p", {"old": model}).plain("select try_old('nice lamp')")
    assert "transformers==4.57.6 (here: 5." in explain(caught.value)
    assert "env_manager: uv" in explain(caught.value)
    root = write(tmp_path / "q", {"runner.yml": f"functions: {{old: {{model: {model['model']}, env_manager: uv}}}}"})
    (row,) = query(root, "select old('nice lamp') as s")
    assert row["s"].startswith("4.57.6")


def test_a_configured_function_is_logged_once_and_runs_without_this_package(site, monkeypatch):
    for name, value in NO_NETWORK.items():
        monkeypatch.setenv(name, value)
    ((expected,),) = site.plain("select summarize('the lid was cracked again', 3)")
    uri = udf_registry.log_model("summarize", project_dir=site.root)
    assert uri == udf_registry.log_model("summarize", project_dir=site.root) == f"models:/{site.schema}.summarize/1"
    environment = os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{site.root}/warehouse/mlflow/mlflow.db"}
    command = [sys.executable, "-c", ELSEWHERE, uri, ROOT]
    done = subprocess.run(command, capture_output=True, text=True, cwd="/", env=environment)
    assert (done.returncode, done.stdout.strip()) == (0, expected), done.stderr
    direct = site.plain(
        "select ner('the lid was cracked').word, sentiment('the lid was cracked').label, size(embed('a'))"
    )
    logged = {
        f"m_{name}": {"model": udf_registry.log_model(name, project_dir=site.root)}
        for name in ("ner", "sentiment", "embed")
    }
    site.configure(logged)
    assert (
        site.plain(
            "select m_ner('the lid was cracked').word, m_sentiment('the lid was cracked').label, size(m_embed('a'))"
        )
        == direct
    )


def test_training_and_aliases_work_against_a_real_server(site, echo, checkpoint, tmp_path, monkeypatch):
    port = free_port()
    command = [
        Path(sys.executable).with_name("mlflow"),
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--workers",
        1,
    ]
    command += [
        "--backend-store-uri",
        f"sqlite:///{tmp_path}/server.db",
        "--artifacts-destination",
        tmp_path / "artifacts",
    ]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with running(command, port, tmp_path / "server.log", **quiet):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        site.built(files(checkpoint("bert", "sequence")))
        assert site.rows("a_routed") == [("5", "1")]
        client = mlflow.MlflowClient(f"http://127.0.0.1:{port}")
        run = client.create_run("0").info
        client.log_artifacts(run.run_id, echo.folder, "model")
        name = f"{site.schema}.router"
        client.create_model_version(name, f"{run.artifact_uri}/model", run.run_id)
        uris = {"live": f"models:/{name}@live", "numbered": f"models:/{name}/2", "of_run": f"runs:/{run.run_id}/model", "typo": f"models:/{name}@typo"}  # fmt: skip
        for version, sql, expected in (
            (1, "live('it rained 1').label", "1"),
            (2, "live('it rained 1')", "IT RAINED 1"),
        ):
            client.set_registered_model_alias(name, "live", version)
            site.configure({function: {"model": uri} for function, uri in uris.items()})
            assert site.planned(f"select {sql}") == [(expected,)]
        assert site.plain("select numbered('a'), of_run('b')") == [("A", "B")]
        with pytest.raises(ProjectError, match="Its aliases: champion, live"):
            site.plain("select typo('a')")
    assert not (site.root / "warehouse/mlflow/mlflow.db").exists()
