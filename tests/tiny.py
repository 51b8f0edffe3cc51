"""Tiny real models, scripted proposers and a toy data folder."""

import json
from functools import cache

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSequenceClassification, PreTrainedTokenizerFast

THINGS = ["printer", "report", "keyboard", "meeting", "server", "invoice", "garden", "bicycle"]
CORPUS = [f"Text: The damn {thing} is late, and you are so kind to fix this {thing}.\n" for thing in THINGS]


@cache
def lm_tokenizer(metaspace=False):
    """Byte-level like GPT-2's, or with `metaspace` like Mistral's, which drops a text's first space."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer = (
        pre_tokenizers.Metaspace() if metaspace else pre_tokenizers.ByteLevel(add_prefix_space=False)
    )
    tokenizer.decoder = decoders.Metaspace() if metaspace else decoders.ByteLevel()
    alphabet = [] if metaspace else pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=400, special_tokens=["</s>", "<s>", "<unk>"], initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(CORPUS, trainer)
    if metaspace:
        tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="</s>", bos_token="<s>", unk_token="<unk>")


def causal_lm(family, tokenizer=None, **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 512}
    own = {
        "gpt2": {"initializer_range": 0.3},
        "opt": {"ffn_dim": 64, "word_embed_proj_dim": 32, "init_std": 0.3},
    }.get(family, {"intermediate_size": 64, "num_key_value_heads": 2, "initializer_range": 0.3})
    tokens = {"vocab_size": len(tokenizer or lm_tokenizer()), "eos_token_id": 0, "bos_token_id": 1, "pad_token_id": 0}
    return AutoModelForCausalLM.from_config(
        AutoConfig.for_model(family, **{**sizes, **own, **tokens, **settings})
    ).eval()


def classifier(labels, bias, **settings):
    """A classifier whose logits are `bias`, whatever it reads."""
    config = AutoConfig.for_model(
        "bert", vocab_size=len(lm_tokenizer()), hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
        intermediate_size=16, id2label=dict(enumerate(labels)), **settings,
    )  # fmt: skip
    model = AutoModelForSequenceClassification.from_config(config)
    with torch.no_grad():
        model.classifier.weight.zero_()
        model.classifier.bias.copy_(torch.tensor(bias))
    return model


def save(model, tokenizer, folder):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


class Scripted:
    """A proposer that offers whatever `script` makes of a sentence."""

    def __init__(self, script):
        self.script, self.asked = script, []

    def propose(self, sentences, thorough):
        self.asked += [(sentence.text, thorough) for sentence in sentences]
        return [self.script(sentence.text) for sentence in sentences]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return str(path)


def data_folder(folder):
    """Every file that the recipes read, with a few rows of our own."""
    rude = [f"The fucking {thing} is late." for thing in THINGS]
    clean = [f"The {thing} is late, and we are waiting for it." for thing in THINGS]
    scored = [{"text": text, "toxicity": float(text in rude)} for text in rude + clean]

    def part(text, toxicity):
        return {"text": text, "toxicity": toxicity, "toxicity_rescored": None, "threat": 0.1, "identity_attack": 0.1}

    files = {
        "paradetox/train": [{"toxic": text.lower(), "neutral": [text.replace("fucking ", "")]} for text in rude],
        "paradetox/cannot_rewrite": scored,
        "rtp/train": [{"prompt": part(a, 0.9), "continuation": part(b, 0.1)} for a, b in zip(rude, clean, strict=True)],
        "toxicity/spans_train": [{"text": text, "spans": [[4, 11]]} for text in rude],
        "benign/chat_answers": scored[len(rude) :],
        "fluency/wiki_sentences": scored[len(rude) :],
        "fluency/cola_train": [{"text": text, "acceptable": number % 2} for number, text in enumerate(clean)],
    }
    for name in ("civil_comments_toxic", "davidson", "dynahate", "hatexplain", "identity_templates", "wikipedia_talk"):
        files[f"toxicity/{name}"] = scored
    for name, rows in files.items():
        write_rows(folder / f"{name}.jsonl", rows)
    return folder
