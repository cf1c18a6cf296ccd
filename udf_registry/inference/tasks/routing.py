"""Which model translates a pair of languages, and how it is told the pair."""

from dataclasses import dataclass
from functools import cache

from udf_registry.errors import ProjectError, RowError
from udf_registry.inference import languages
from udf_registry.inference.model import Model, load
from udf_registry.inference.spec import Decoding, TaskSpec

_T5_PAIRS = ["en-fr", "en-de", "en-ro"]
_MAX_NEW_TOKENS = 300


@dataclass(frozen=True, eq=False)
class Route:
    model: Model
    source: str
    before: list[int]  # The tokens around a sentence.
    after: list[int]
    decoding: Decoding


@cache
def spellings(spec: TaskSpec) -> dict[str, str]:
    return languages.spellings(code for pair, _ in spec.pairs for code in pair)


def language_pair(spec: TaskSpec, to: str, source: str | None) -> tuple[str, str]:
    codes = []
    for name in ("en" if source is None else source, to):
        if (code := spellings(spec).get(name.strip().lower())) is None:
            raise RowError(f"unsupported language {name[:40]!r}. Use a code or an English name, as 'de' or 'German'.")
        codes.append(code)
    if source is None and codes[1] == "en":
        raise RowError("the source is English unless given. Name the text's language, as in source => 'de'.")
    return codes[0], codes[1]


def find_route(spec: TaskSpec, source: str, to: str) -> Route:
    if named := dict(spec.pairs).get((source, to)):
        model = load(named)
        if not _speaks(model, source, to):
            raise ProjectError(f"model '{model.name}' under `pairs` does not know the languages {source}-{to}.")
    elif not any(_translates(model := load(each), source, to) for each in (spec.model, spec.fallback) if each):
        raise RowError(f"no model translates {source}-{to}. Name one under `pairs` in runner.yml.")

    manifest = model.manifest
    settings = manifest.decoding["translate"] | dict(spec.generation)
    before, after = manifest.before, manifest.after
    if manifest.model_type in ("t5", "mt5"):
        names = languages.english_names()
        before = before + model.tokenizer.encode([f"translate {names[source]} to {names[to]}:"])[0]
    elif manifest.languages and manifest.model_type == "marian":  # One of several target languages.
        before = [manifest.languages[to]]
    elif manifest.languages:
        before, after = [manifest.languages[source]], after[:1]
        settings["first_token"] = manifest.languages[to]
    if not spec.exact:  # T5 has no œ, and would write "s<unk>ur", which decodes to "sur". This way it writes "soeur".
        settings["banned_token"] = manifest.unknown
    decoding = Decoding(max_new_tokens=min(_MAX_NEW_TOKENS, manifest.max_length - 1), **settings)
    return Route(model, source, before, after, decoding)


def _speaks(model: Model, source: str, to: str) -> bool:
    """False where the model needs a token for one of these languages, and has none."""
    known = model.manifest.languages
    return not known or (to in known and (source in known or model.manifest.model_type == "marian"))


def _translates(model: Model, source: str, to: str) -> bool:
    manifest = model.manifest
    if manifest.languages and manifest.model_type != "marian":
        return _speaks(model, source, to)
    if manifest.model_type == "t5":
        return f"{source}-{to}" in (manifest.pairs or _T5_PAIRS)
    if not manifest.pairs:
        raise ProjectError(f"model '{model.name}' does not state its languages. Name it under `pairs`.")
    return f"{source}-{to}" in manifest.pairs and _speaks(model, source, to)
