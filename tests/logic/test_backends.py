"""Both backends against transformers itself, on a tiny model of each family."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers

from tests.helpers import ROOT, write
from udf_registry import machine
from udf_registry.errors import ProjectError, RowError
from udf_registry.inference.checkpoints import from_folder
from udf_registry.inference.model import load
from udf_registry.inference.prepare import convert, prepare
from udf_registry.inference.spec import Decoding, ModelSpec, TaskSpec
from udf_registry.inference.tasks.classify import classify
from udf_registry.inference.tasks.ner import ner
from udf_registry.inference.tasks.routing import find_route

pytestmark = pytest.mark.usefixtures("tiny_cache")
TEXTS = ["nice lamp", "the lid was cracked, please send 2 more. Thanks!", "it rained"]
CT2, TORCH = "ctranslate2", "torch"


def spec(folder, kind, **options):
    return ModelSpec(from_folder(folder, folder.name), kind, **options)


def converted(folder, kind, **options):
    """In this process, which is quicker since it has transformers already."""
    convert(model := spec(folder, kind, **options), folder)
    return load(model)


@pytest.mark.parametrize(
    ("family", "kind", "backend"),
    [
        ("bert", "sequence", CT2),
        ("distilbert", "sequence", CT2),
        ("roberta", "sequence", CT2),
        ("bert", "tokens", CT2),
        ("xlm-roberta", "tokens", CT2),
        ("electra", "sequence", TORCH),
        ("electra", "tokens", TORCH),
    ],
)
def test_logits_match_transformers(checkpoint, family, kind, backend):
    folder = checkpoint(family, kind)
    model = converted(folder, kind)
    assert model.manifest.backend == backend
    assert model.manifest.max_length == (62 if "roberta" in family else 64)
    reference = transformers.pipeline("ner" if kind == "tokens" else "text-classification", folder)
    found = model.logits([model.wrap(ids) for ids in model.tokenizer.encode(TEXTS)])
    for text, logits in zip(TEXTS, found, strict=True):
        with torch.inference_mode():
            expected = reference.model(reference.tokenizer(text, return_tensors="pt").input_ids).logits[0]
        np.testing.assert_allclose(logits, expected, atol=2e-3)


@pytest.mark.parametrize(("family", "force_torch"), [("t5", False), ("bart", False), ("marian", False), ("t5", True)])
def test_generation_matches_transformers(checkpoint, family, force_torch):
    folder = checkpoint(family)
    model = converted(folder, "seq2seq", force_torch=force_torch)
    assert model.manifest.backend == (TORCH if force_torch else CT2)
    decoding = Decoding(max_new_tokens=8, num_beams=1 if family == "marian" else 3)
    found = model.generate([(model.wrap(ids), decoding) for ids in model.tokenizer.encode(TEXTS)])
    assert [model.tokenizer.decode(ids) for ids in found] == generate(folder, num_beams=decoding.num_beams)


def generate(folder, source=None, **options):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **({"src_lang": source} if source else {}))
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    inputs = (tokenizer(text, return_tensors="pt").input_ids for text in TEXTS)
    outputs = [model.generate(ids, max_new_tokens=8, early_stopping=True, **options)[0] for ids in inputs]
    texts = [tokenizer.decode(ids, skip_special_tokens=True).strip() for ids in outputs]
    assert any(texts)
    return texts


def test_each_pair_of_languages_finds_its_model(checkpoint):
    t5, marian, m2m = (spec(checkpoint(family), "seq2seq") for family in ("t5", "marian", "m2m_100"))
    task = TaskSpec(t5, pairs=((("de", "en"), marian),), fallback=m2m)
    assert find_route(task, "en", "de").model is load(t5)
    assert find_route(task, "de", "en").model is load(marian)
    assert find_route(TaskSpec(marian, fallback=m2m), "de", "en").model is load(marian)
    with pytest.raises(RowError, match="no model translates eo-en"):
        find_route(task, "eo", "en")

    route = find_route(task, "pl", "ja")
    assert route.model is load(m2m)
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint("m2m_100"), src_lang="pl")
    inputs = [route.before + ids + route.after for ids in route.model.tokenizer.encode(TEXTS)]
    assert inputs == tokenizer(TEXTS).input_ids
    assert route.decoding.first_token == tokenizer.get_lang_id("ja")
    reference = transformers.AutoModelForSeq2SeqLM.from_pretrained(checkpoint("m2m_100"))
    found = route.model.generate([(ids, Decoding(8, first_token=route.decoding.first_token)) for ids in inputs])
    for ids, output in zip(inputs, found, strict=True):
        expected = reference.generate(
            torch.tensor([ids]), max_new_tokens=8, forced_bos_token_id=tokenizer.get_lang_id("ja")
        )
        assert output == [token for token in expected[0, 1:].tolist() if token != tokenizer.eos_token_id]


def test_the_fallback_is_not_fetched_until_a_row_needs_it(checkpoint, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    task = TaskSpec(spec(checkpoint("t5"), "seq2seq"), fallback=spec(tmp_path, "seq2seq"))
    assert find_route(task, "en", "fr").source == "en"
    with pytest.raises(ProjectError, match="cannot be used"):
        find_route(task, "en", "pl")


def test_long_text_is_read_to_its_end_where_the_tokenizer_states_no_limit(checkpoint):
    task = TaskSpec(spec(checkpoint("bert", "sequence"), "sequence"))
    text = "The hinge squeaks. " * 400
    plain, changed = classify(task, [(text,), (text + "nice lamp " * 200,)])
    assert plain["label"] in "ABC"
    assert plain["score"] != pytest.approx(changed["score"], abs=1e-4)


def test_entities_are_whole_words_whatever_the_model_says(checkpoint):
    text = "  🧵🧵 𠮷 Zorvanka, Quillfeather\r\njoined Brøxt-Ω <s> GmbH. " * 30
    for family in ("bert", "xlm-roberta"):
        (entities,) = ner(TaskSpec(spec(checkpoint(family, "tokens"), "tokens")), [(text,)])
        assert entities[-1]["end"] > len(text) - 120
        for entity, following in zip(entities, [*entities[1:], {"start": len(text)}], strict=True):
            start, end = entity["start"], entity["end"]
            assert text[start:end] == entity["word"] == entity["word"].strip(" ,\r\n")
            assert end <= following["start"]
            assert not (text[start - 1 : start + 1].isalpha() or text[end - 1 : end + 1].isalpha())


def test_a_checkpoint_for_another_task_is_refused(checkpoint):
    with pytest.raises(ProjectError, match="not trained for token classification"):
        prepare(spec(checkpoint("bert", "sequence"), "tokens"))


def test_a_conversion_is_whole_after_a_kill_and_a_race(checkpoint, tiny_cache):
    model = spec(checkpoint("bert", "tokens", seed=5), "tokens", precision="int8")
    left_behind = tiny_cache / "models" / f"{model.checkpoint.version}-tokens-int8-2.draft"
    (left_behind / "weights").mkdir(parents=True)
    (left_behind / "weights" / "model.bin").write_text("half")
    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(prepare, [model, model]))) == 1
    assert not left_behind.exists()
    assert load(model).logits([[0, 5, 2]])[0].shape == (3, 5)


def test_a_cpu_worker_takes_the_fastest_kernels_and_imports_neither_torch_nor_transformers(checkpoint):
    code = f"""
import sys
from udf_registry.inference.spec import *
from udf_registry.inference.tasks import classify, ner, summarize, translate
ner.ner(TaskSpec({spec(checkpoint("bert", "tokens"), "tokens")!r}), [("nice lamp",)])
print(*sys.modules)"""
    environment = {name: value for name, value in os.environ.items() if "CT2_" not in name} | {"CT2_VERBOSE": "1"}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, env=environment)
    chosen = "Selected ISA: AVX512" in done.stderr and "GEMM_S8 backend: DNNL" in done.stderr
    assert chosen == machine.has_instructions("avx512_vnni")
    modules = done.stdout.split()
    assert "ctranslate2" in modules
    assert not {"torch", "transformers", "pyspark"} & set(modules)


def test_the_gpus_path_and_its_benchmark_need_neither_spark_nor_ctranslate2(checkpoint, tmp_path):
    write(tmp_path, {f"{name}.py": "raise ImportError" for name in ("pyspark", "ctranslate2", "mlflow")})
    code = f"""
import benchmarks.gpu
from udf_registry.inference.model import load
from udf_registry.inference.spec import *
print(load({spec(checkpoint("bert", "tokens", seed=6), "tokens", force_torch=True)!r}).logits([[0, 5, 2]])[0].shape)"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)
    assert done.stdout == "(3, 5)\n", done.stderr


def test_only_measured_checkpoints_run_in_int8(checkpoint):
    from udf_registry.inference import defaults

    own = from_folder(checkpoint("t5"), defaults.T5.name)
    assert defaults.choose_model(defaults.T5, "seq2seq", device="cpu").precision == "int8"
    assert defaults.choose_model(defaults.T5, "seq2seq", "full", "cpu").precision == "full"
    assert defaults.choose_model(own, "seq2seq", device="cpu").precision == "full"
