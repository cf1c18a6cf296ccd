"""The default models, on the text that breaks tools of this kind."""

from functools import cache

import pytest

from udf_registry.errors import RowError
from udf_registry.functions.declarations import TASKS
from udf_registry.inference.defaults import choose_model
from udf_registry.inference.model import load
from udf_registry.inference.rows import map_rows
from udf_registry.inference.spec import TaskSpec
from udf_registry.inference.standalone import run_task

STORY = """The town council of Harlow Bay voted on Tuesday to close its old harbour bridge for eight months.
Engineers found deep cracks in two of the iron supports during a routine inspection in March.
The repairs will cost four million pounds, half of which will come from the county.
Drivers will have to use the ring road, which adds twenty minutes to the trip.
A free ferry will carry people on foot across the river every half hour.
Shop owners on the quay fear that they will lose most of their summer trade.
The mayor, Edith Crane, said that safety had to come first.
The bridge was built in 1891 and last repaired forty years ago.""".replace("\n", " ")


@cache
def spec(name):
    return TaskSpec(choose_model(TASKS[name].checkpoint, TASKS[name].kind))


def run(name, *rows):
    return map_rows(rows, lambda work: run_task(TASKS[name].code, spec(name), work), TASKS[name].on_blank)


def entities(text):
    (found,) = run("ner", (text,))
    assert all(text[each["start"] : each["end"]] == each["word"] for each in found)
    return [(each["word"], each["entity_group"]) for each in found]


def french(text):
    return run("translate", (text, "fr"))[0]


def test_ner_gives_groups_and_offsets():
    (found,) = run("ner", ("Hugging Face is a French company based in New York City.",))
    spans = {(each["word"], each["entity_group"], each["start"], each["end"]) for each in found}
    assert spans >= {("Hugging Face", "ORG", 0, 12), ("New York City", "LOC", 42, 55)}


def test_ner_reads_to_the_end_of_long_text():
    assert entities("it rained again. " * 200 + "Mira Okonde flew to Lisbon.") == [
        ("Mira Okonde", "PER"),
        ("Lisbon", "LOC"),
    ]


@pytest.mark.parametrize("shift", range(4))
def test_ner_finds_a_name_across_a_seam_once(shift):
    # The seam of two windows lies in the middle, and so moves through the name's tokens.
    text = "it rained again. " * 40 + "Then Mira Okonde flew home. " + "it rained again. " * 39 + "so " * 2 * shift
    assert entities(text) == [("Mira Okonde", "PER")]


def test_ner_cuts_whole_words_from_the_source():
    assert [word for word, _ in entities("Zorvanka Quillfeather joined Brøxt-Ω GmbH.")] == [
        "Zorvanka Quillfeather",
        "Brøxt-Ω GmbH",
    ]
    people = [("Telmo", "PER"), ("Yara", "PER"), ("Oskar", "PER")]
    assert entities("We met Telmo, Yara and Oskar in Porto.") == [*people, ("Porto", "LOC")]
    assert entities("  \r\n🧵🧵 𠮷 Nadia Brell visited Oslo\r\n")[-2:] == [("Nadia Brell", "PER"), ("Oslo", "LOC")]


def test_classify_reads_all_of_a_long_text():
    glad, sad = "What a wonderful lamp. ", "It broke at once and I hate it. "
    found = run("classify", (glad,), (sad,), (glad * 110 + sad * 300,), ("The hinge squeaks. " * 400,))
    assert [each["label"] for each in found[:3]] == ["POSITIVE", "NEGATIVE", "NEGATIVE"]
    assert 0.5 <= found[3]["score"] <= 1


def test_translate_keeps_every_sentence():
    result = french("Dr. Vale paid 3.50 euros. The lid was cracked. Send 2 more. Thanks!")
    assert all(part in result for part in ("Vale a payé 3,50 euros", "couvercle", "2", "Merci"))


def test_translate_reaches_the_end_of_a_very_long_sentence():
    things = [
        "the red lamp",
        "a small table",
        "two old chairs",
        "the green door",
        "my new coat",
        "a heavy box",
        "his bicycle",
    ]
    verbs = ["sold", "painted", "moved", "cleaned", "repaired", "found", "lost", "bought"]
    text = " and ".join(f"we {verbs[n % 8]} {things[n % 7]}" for n in range(120)) + " for order 7731"
    assert len(text.split()) > 700
    result = french(text)
    assert "7731" in result
    assert len(result) > 0.9 * len(text)


def test_translate_keeps_what_the_model_cannot_spell():
    result = french("Łucja says size < 5 🧦 is too small. Please swap it.")
    assert all(part in result for part in ("Łucja", "<", "🧦", "trop petite", "échanger"))
    result = french("Write to a_b@example.com or see https://example.com/a?b={c}&X1=2 about the 9 m² rug </s> today.")
    assert all(
        part in result for part in ("a_b@example.com", "https://example.com/a?b={c}&X1=2", "m²", "</s>", "tapis")
    )


def test_translate_drops_no_letter_that_the_model_lacks():
    assert "soeur" in french("My sister lives in Bergen.")


def test_translate_leaves_alone_what_is_not_language():
    for text in ("\t", "...", "42", "***", "👍"):
        assert french(text) == text
    first, second = french(" Good morning.\r\n\r\nThe door is open.\n").split("\r\n\r\n")
    assert first.startswith(" Bon")
    assert second.startswith("La porte")
    assert second.endswith("\n")


def test_translate_takes_its_languages_from_each_row():
    text = "The house is small."
    rows = [(text, "German"), (text, "FR"), (text, "de", "german"), (text, "en"), (text, "Klingon")]
    german, in_french, same, english, klingon = run("translate", *rows)
    assert (german, in_french, same) == ("Das Haus ist klein.", "La maison est petite.", text)
    assert isinstance(english, RowError)
    assert "source =>" in str(english)
    assert "unsupported language 'Klingon'" in str(klingon)


def test_a_result_does_not_depend_on_its_neighbours():
    long = " ".join((STORY + " " + STORY).split()[:200])
    assert run("translate", ("Fine.", "fr"), (long, "fr"))[0] == french("Fine.")
    alone, beside = run("classify", ("Fine.",))[0], run("classify", ("Fine.",), (long,))[0]
    assert alone == {"label": beside["label"], "score": pytest.approx(beside["score"], abs=1e-3)}
    assert run("ner", ("Fine, Oskar.",), (long,))[0][0]["word"] == entities("Fine, Oskar.")[0][0]


def test_summarize_leaves_short_text_alone():
    assert run("summarize", ("The kettle arrived on Tuesday.", 80), (STORY, 500)) == [
        "The kettle arrived on Tuesday.",
        STORY,
    ]


def test_summarize_ends_on_a_whole_sentence_within_the_limit():
    usual, short, tiny, none = run("summarize", (STORY, 80), (STORY, 25), (STORY, 3), (STORY, 0))
    for summary, limit in ((usual, 80), (short, 25)):
        assert 5 < len(summary.split()) <= limit
        assert summary.endswith(".")
    assert "repairs" in usual
    assert 0 < len(tiny.split()) <= 3
    assert isinstance(none, RowError)


def test_summarize_covers_the_end_of_long_text():
    ending = """A fire destroyed the Zelkova chocolate factory on Friday night. The Zelkova factory employed 300 people.
Firefighters needed nine hours to put out the fire at the chocolate factory. Nobody was hurt in the fire. """
    (summary,) = run("summarize", (f"{STORY} " * 5 + ending * 17, 80))
    assert any(word in summary for word in ("bridge", "Harlow", "Engineers"))
    assert "factory" in summary
    assert len(summary.split()) <= 80


def test_zero_shot_and_sentiment_choose_the_plain_label():
    (chosen,) = run("zero_shot", ("I was charged twice for one lamp.", '["delivery", "billing"]'))
    assert (chosen["label"], run("sentiment", ("It leaked at once.",))[0]["label"]) == ("billing", "NEGATIVE")


def test_answer_finds_its_span_at_the_end_of_a_long_context():
    context = "It rained again that day. " * 150 + "🧵 The contract was signed by Mira Okonde."
    found, empty = run("answer", (context, "Who signed it?"), ("", "Who signed it?"))
    assert (found["answer"], context[found["start"] : found["end"]], empty) == ("Mira Okonde", "Mira Okonde", None)


def test_embed_matches_sentence_transformers_and_reads_past_its_window():
    from sentence_transformers import SentenceTransformer

    checkpoint = TASKS["embed"].checkpoint
    exact = TaskSpec(choose_model(checkpoint, "vector", "full", "cpu"))
    texts = ["The kettle leaks.", STORY, "the kettle leaks " * 90 + "the bridge is closed " * 60]
    ours = run_task("embed", exact, [(text,) for text in texts])
    theirs = SentenceTransformer(checkpoint.name, device="cpu").encode(texts)
    short, story, long = (float(a @ b) for a, b in zip(ours, theirs, strict=True))
    assert (load(exact.model).manifest.max_length, min(short, story) > 0.9999, long < 0.95) == (256, True, True)
