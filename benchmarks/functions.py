"""Each function through SQL, beside two transformers UDFs and our engine with no Spark."""

from itertools import groupby, islice
from pathlib import Path
from typing import Any

from benchmarks import contenders
from benchmarks.measuring import isolated
from benchmarks.workloads import WORKLOADS, chrf, read
from udf_registry import machine
from udf_registry.inference.segmenting import sentences
from udf_registry.inference.tasks.summarize import trim


def compare(function: str, data: Path, scale: float) -> None:
    workload = WORKLOADS[function]
    records, spare = workload.sample(data, scale)
    texts, tuning = ([record[workload.field] for record in each] for each in (records, spare))
    warm_up = tuning[: max(machine.cores(), len(tuning) // 8)]
    jobs: dict[str, tuple[Any, ...]] = {
        "plain UDF": (contenders.peer, function, texts[: workload.plain_rows], tuning, (1,)),
        "expert's UDF": (contenders.peer, function, texts, tuning, workload.batch_sizes),
        "udf-registry, SQL": (contenders.ours, function, texts, warm_up),
        "engine, no Spark": (contenders.engine, function, texts, warm_up),
    }
    if function != "summarize":  # At full precision, summarize runs transformers' own `generate`, as the expert does.
        jobs["engine, full precision"] = (contenders.engine, function, texts, warm_up, "full")
    print(f"\n{function}\n{'':24}{'rows':>6}{'rows/s':>9}{'peak GB':>9}{workload.measure:>11}")
    runs = {}
    for name, job in jobs.items():
        run, peak = isolated(*job)
        runs[name] = run
        rows = len(run.outputs)
        # The peers' summaries are cut to whole sentences and 80 words as ours are, so that ROUGE is comparable.
        outputs = [trim(text, 80) for text in run.outputs] if function == "summarize" else run.outputs
        quality = f"{workload.quality(outputs, records):.1f}" if rows == len(records) else ""
        print(f"{name:24}{rows:6}{rows / run.seconds:9.3g}{peak:9.1f}{quality:>11}  {run.note}", flush=True)
    expert, sql, bare = (runs[name] for name in ("expert's UDF", "udf-registry, SQL", "engine, no Spark"))
    lead, share = expert.seconds / sql.seconds, bare.seconds / sql.seconds
    print(f"SQL runs at {lead:.2f}x the expert's UDF and {share:.0%} of the engine.")
    if full := runs.get("engine, full precision"):
        triples = zip(texts, full.outputs, expert.outputs, strict=True)
        same = [_essence(ours) == _essence(theirs) for text, ours, theirs in triples if len(sentences(text)) == 1]
        print(f"At full precision, {sum(same)} of {len(same)} single-sentence rows match transformers.", flush=True)


def _essence(result: Any) -> Any:
    """A result without its scores, which differ by rounding."""
    if isinstance(result, list):
        return [(entity["entity_group"], entity["start"], entity["end"]) for entity in result]
    return result["label"] if isinstance(result, dict) else result


def articles(data: Path, scale: float) -> None:
    """Whether text is lost when whole articles are sent in place of their sentences."""
    documents = [list(group) for _, group in groupby(read(data / "ntrex_en_fr.jsonl"), lambda record: record["doc_id"])]
    documents = documents[:: max(1, round(12 / scale))]
    lines = [record["en"] for document in documents for record in document]
    texts = [" ".join(record["en"] for record in document) for document in documents]
    references = [{"fr": " ".join(record["fr"] for record in document)} for document in documents]
    # One call, in which a sentence that both forms share is translated once.
    outputs = iter(isolated(contenders.engine, "translate", texts + lines, lines[:1])[0].outputs)
    whole = list(islice(outputs, len(texts)))
    joined = [" ".join(islice(outputs, len(document))) for document in documents]
    print(
        f"\n{len(texts)} articles of {len(lines)} sentences, chrF: {chrf(whole, references):.1f} sent whole, ", end=""
    )
    print(f"{chrf(joined, references):.1f} sent one by one.", flush=True)
