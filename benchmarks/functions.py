"""Each function through SQL, beside transformers UDFs and our engine with no Spark."""

from itertools import groupby, islice
from pathlib import Path

from benchmarks import contenders
from benchmarks.measuring import isolated
from benchmarks.workloads import WORKLOADS, chrf, read, same
from udf_registry import machine
from udf_registry.inference.segmenting import sentences
from udf_registry.inference.tasks.summarize import trim


def compare(function: str, data: Path, scale: float) -> None:
    workload = WORKLOADS[function]
    records, spare = workload.sample(data, scale)
    texts, tuning = ([workload.row(record) for record in each] for each in (records, spare))
    warm_up = tuning[: max(machine.cores(), len(tuning) // 8)]
    tuned = (contenders.peer, function, texts, tuning, workload.batch_sizes)
    bfloat16 = any(map(machine.has_instructions, ("avx512_bf16", "bf16")))  # Otherwise it is several times slower.
    measured = {
        "plain UDF": isolated(contenders.peer, function, texts[: workload.plain_rows], tuning, (1,)),
        "expert's UDF": isolated(*tuned),
        **({"expert's UDF, bfloat16": isolated(*tuned, "bfloat16")} if bfloat16 else {}),
        "udf-registry, SQL": isolated(contenders.ours, function, texts, warm_up),
        "engine, no Spark": isolated(contenders.engine, function, texts, warm_up),
    }
    if function != "summarize":  # At full precision, summarize runs transformers' own `generate`, as the expert does.
        measured["engine, full precision"] = isolated(contenders.engine, function, texts, warm_up, "full")
    print(f"\n{function}\n{'':24}{'rows':>6}{'rows/s':>9}{'peak GB':>9}{workload.measure:>11}")
    runs = {}
    for name, (run, peak) in measured.items():
        runs[name] = run
        rows = len(run.outputs)
        # The peers' summaries are cut to whole sentences and 80 words as ours are, so that ROUGE is comparable.
        outputs = [trim(text, 80) for text in run.outputs] if function == "summarize" else run.outputs
        quality = f"{workload.quality(outputs, records):.1f}" if rows == len(records) else ""
        print(f"{name:24}{rows:6}{rows / run.seconds:9.4g}{peak:9.1f}{quality:>11}  {run.note}", flush=True)
    expert, sql, bare = (runs[name] for name in ("expert's UDF", "udf-registry, SQL", "engine, no Spark"))
    lead, share = expert.seconds / sql.seconds, bare.seconds / sql.seconds
    print(f"SQL runs at {lead:.2f}x the expert's UDF and {share:.0%} of the engine.")
    if full := runs.get("engine, full precision"):
        triples = zip(texts, full.outputs, expert.outputs, strict=True)
        alike = [
            same(ours, theirs) for row, ours, theirs in triples if function == "answer" or len(sentences(row[0])) == 1
        ]
        print(f"At full precision, {sum(alike)} of {len(alike)} short rows match the peer.", flush=True)


def articles(data: Path, scale: float) -> None:
    """Whether text is lost when whole articles are sent in place of their sentences."""
    documents = [list(group) for _, group in groupby(read(data / "ntrex_en_fr.jsonl"), lambda record: record["doc_id"])]
    documents = documents[:: max(1, round(12 / scale))]
    lines = [record["en"] for document in documents for record in document]
    texts = [" ".join(record["en"] for record in document) for document in documents]
    references = [{"fr": " ".join(record["fr"] for record in document)} for document in documents]
    # One call, in which a sentence that both forms share is translated once.
    rows = [(text, "fr") for text in texts + lines]
    outputs = iter(isolated(contenders.engine, "translate", rows, rows[-1:])[0].outputs)
    whole = list(islice(outputs, len(texts)))
    joined = [" ".join(islice(outputs, len(document))) for document in documents]
    print(
        f"\n{len(texts)} articles of {len(lines)} sentences, chrF: {chrf(whole, references):.1f} sent whole, ", end=""
    )
    print(f"{chrf(joined, references):.1f} sent one by one.", flush=True)
