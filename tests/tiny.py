"""Tiny checkpoints with random weights, one for each family of models, built from a config."""

import json
import string

import sentencepiece
import tokenizers
import torch
import transformers as tf

WORDS = "the lid was cracked hinge squeaks it rained again nice lamp fine please send order more thanks".split()
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
ENCODER = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
SEQ2SEQ = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "max_position_embeddings": 96, "init_std": 0.3}
SEQ2SEQ |= {
    f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in (("attention_heads", 2), ("ffn_dim", 48))
}


def _tokenizer(template):
    """Word pieces, with no limit stated: that must come from the model's config."""
    characters = string.ascii_letters + string.digits + ".,:!?'"
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *WORDS, *characters, *(f"##{each}" for each in characters)]
    backend = tokenizers.Tokenizer(tokenizers.models.WordPiece({p: i for i, p in enumerate(pieces)}, unk_token="<unk>"))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    backend.decoder = tokenizers.decoders.WordPiece()
    backend.post_processor = tokenizers.processors.TemplateProcessing(
        template, f"{template} $B:1 </s>:1", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    special = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    return tf.PreTrainedTokenizerFast(tokenizer_object=backend, **special)


def _save(folder, model_class, config, tokenizer, seed):
    torch.manual_seed(seed)
    model = model_class.from_config(config)
    with torch.no_grad():
        for name, weights in model.named_parameters():
            if name.endswith("bias"):  # They start at zero, which would hide one that a backend forgets.
                weights.normal_(std=0.1)
        if config.model_type in ("marian", "t5"):  # Real Marian models have this, and a random T5 would only pad.
            model.get_input_embeddings().weight[config.pad_token_id] = 0
    if config.is_encoder_decoder:
        model.generation_config.forced_eos_token_id = None
        if config.model_type == "marian":
            model.generation_config.bad_words_ids = [[config.pad_token_id]]
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def encoder(folder, family, kind, seed=0):
    tokenizer = _tokenizer("<s> $A </s>")
    labels = {"tokens": TAGS, "nli": ["contradiction", "neutral", "entailment"], "spans": "AB"}.get(kind, "ABC")
    sizes = {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 48} if family == "distilbert" else ENCODER
    config = tf.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        max_position_embeddings=64,
        pad_token_id=1,
        initializer_range=0.4,
        id2label=dict(enumerate(labels)),
        label2id={label: index for index, label in enumerate(labels)},
        **sizes,
    )
    classes = {"tokens": tf.AutoModelForTokenClassification, "spans": tf.AutoModelForQuestionAnswering}
    model_class = (classes | {"vector": tf.AutoModel}).get(kind, tf.AutoModelForSequenceClassification)
    return _save(folder, model_class, config, tokenizer, seed)


def seq2seq(folder, family, seed=0):
    ids = {"pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2}
    options = SEQ2SEQ
    if family == "t5":
        tokenizer = _tokenizer("$A </s>")
        options = {
            "d_model": 32,
            "d_kv": 16,
            "d_ff": 48,
            "num_layers": 1,
            "num_heads": 2,
            "n_positions": 96,
            "initializer_factor": 2.0,
        }
        ids["decoder_start_token_id"] = 1
    elif family == "bart":
        tokenizer = _tokenizer("<s> $A </s>")
    else:
        tokenizer = _sentencepiece_tokenizer(folder, family)
    size = len(tokenizer)
    if family == "marian":
        ids = {"pad_token_id": size - 1, "eos_token_id": 0, "decoder_start_token_id": size - 1}
    elif family == "m2m_100":
        size = len(tokenizer.encoder) + len(tokenizer.lang_code_to_id) + tokenizer.num_madeup_words
    config = tf.AutoConfig.for_model(family, vocab_size=size, **options, **ids)
    return _save(folder, tf.AutoModelForSeq2SeqLM, config, tokenizer, seed)


def _sentencepiece_tokenizer(folder, family):
    folder.mkdir(parents=True, exist_ok=True)
    spm, vocabulary = folder / "trained.bin", folder / "vocab.json"
    with spm.open("wb") as file:
        lines = iter([" ".join(WORDS), string.ascii_letters + " .,!?" + string.digits])
        options = {"vocab_size": 90, "hard_vocab_limit": False, "character_coverage": 1.0, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=lines, model_writer=file, **options)
    trained = sentencepiece.SentencePieceProcessor(model_file=str(spm))
    pieces = [trained.id_to_piece(index) for index in range(3, len(trained))]
    pieces = ["</s>", "<unk>", *pieces, "<pad>"] if family == "marian" else ["<s>", "<pad>", "</s>", "<unk>", *pieces]
    vocabulary.write_text(json.dumps({piece: index for index, piece in enumerate(pieces)}))
    if family == "marian":
        tokenizer = tf.MarianTokenizer(str(spm), str(spm), str(vocabulary), source_lang="de", target_lang="en")
    else:
        tokenizer = tf.M2M100Tokenizer(str(vocabulary), str(spm))
    return tokenizer
