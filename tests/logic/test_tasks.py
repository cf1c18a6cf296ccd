"""The tasks on pairs and vectors against their reference implementations, on tiny models; and those with no model."""

import json

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from udf_registry import limits
from udf_registry.errors import RowError
from udf_registry.inference.checkpoints import from_folder
from udf_registry.inference.rows import map_rows
from udf_registry.inference.spec import ModelSpec, TaskSpec
from udf_registry.inference.standalone import run_task

pytestmark = pytest.mark.usefixtures("tiny_cache")
TEXTS = ["nice lamp", "the lid was cracked, please send 2 more. Thanks!"]
FAMILIES = ["bert", "xlm-roberta", "electra"]  # With token types, without, and on torch.


def spec(folder, kind):
    return TaskSpec(ModelSpec(from_folder(folder, folder.name), kind))


def encoded(folder, *texts):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return tokenizer(*texts, return_tensors="pt", return_token_type_ids=True)


@pytest.mark.parametrize("family", FAMILIES)
def test_zero_shot_matches_the_pipeline(checkpoint, family):
    folder = checkpoint(family, "nli")
    pipeline = transformers.pipeline("zero-shot-classification", folder)
    pipeline.tokenizer.model_input_names = ["input_ids", "token_type_ids", "attention_mask"]
    rows = [(text, labels) for text in TEXTS for labels in (["lamp", "order", "hinge"], ["fine"])]
    found = run_task("zero_shot", spec(folder, "sequence"), [(text, json.dumps(labels)) for text, labels in rows])
    for ours, theirs in zip(found, (pipeline(*row) for row in rows), strict=True):
        assert (ours["label"], ours["score"]) == (theirs["labels"][0], pytest.approx(theirs["scores"][0], abs=2e-3))
    wrong = run_task(
        "zero_shot", spec(folder, "sequence"), [("a", "[]"), ("a", '["b", null]'), ("fine " * 500, '["b"]')]
    )
    assert [type(result) for result in wrong] == [RowError, RowError, dict]


@pytest.mark.parametrize("family", FAMILIES)
def test_answer_takes_the_models_best_span_from_the_context_alone(checkpoint, family):
    folder, context = checkpoint(family, "spans"), "the lid was cracked again please send more"
    with torch.inference_mode():
        output = transformers.AutoModelForQuestionAnswering.from_pretrained(folder)(
            **encoded(folder, "it rained", context)
        )
    starts, ends = output.start_logits[0, 4:-1], output.end_logits[0, 4:-1]
    first, last = max(((i, j) for i in range(8) for j in range(i, 8)), key=lambda span: starts[span[0]] + ends[span[1]])
    rows = [(context, "it rained"), ("🧵 " + context * 40, "it rained"), (context, " ")]
    short, long, blank = run_task("answer", spec(folder, "spans"), rows)
    assert (short["answer"], blank) == (" ".join(context.split()[first : last + 1]), None)
    assert rows[1][0][long["start"] : long["end"]] == long["answer"]


@pytest.mark.parametrize("family", FAMILIES)
def test_embed_is_the_mean_of_the_tokens_at_unit_length(checkpoint, family):
    folder = checkpoint(family, "vector")
    model = transformers.AutoModel.from_pretrained(folder)
    for text, vector in zip(TEXTS, run_task("embed", spec(folder, "vector"), [(text,) for text in TEXTS]), strict=True):
        with torch.inference_mode():
            expected = model(**encoded(folder, text)).last_hidden_state[0].mean(0)
        np.testing.assert_allclose(vector, expected / expected.norm(), atol=1e-3)


@given(st.text(list("ab. \n!é")), st.integers(1, 5))
def test_chunks_lose_only_white_space(text, words):
    (found,) = run_task("chunks", None, [(text, words)])
    assert all(text[each["start"] : each["end"]] == each["text"] for each in found)
    assert "".join("".join(each["text"] for each in found).split()) == "".join(text.split())


def test_chunks_are_whole_sentences_within_the_limit():
    (found,) = run_task("chunks", None, [("Dr. Vale paid. It broke. This one sentence is far too long. Bye.", 5)])
    assert [each["text"] for each in found] == [
        "Dr. Vale paid. It broke.",
        "This one sentence is far too long.",
        "Bye.",
    ]


def test_a_language_is_named_only_where_it_is_clear():
    texts = ["Das Paket ist nie angekommen.", "Jeg har ikke fått pakken ennå, og ingen svarer når jeg ringer kundeservice.", "荷物が届きません", "My parcel has not arrived yet.", "4471", "ok"]  # fmt: skip
    assert run_task("detect_language", None, [(text,) for text in texts]) == ["de", "no", "ja", "en", None, None]


def test_a_text_past_the_limit_reaches_no_model():
    (result,) = map_rows([("a" * (limits.TEXT_CHARACTERS + 1),)], pytest.fail, str)
    assert "limit of 5,000,000 characters" in str(result)
