"""The guard beside toxic-bert, on text that it never trained on, and what each threshold catches and costs."""

from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from sklearn.metrics import roc_auc_score

from benchmarks.peers import TOXIC_BERT, toxic_bert
from benchmarks.setting import parse, print_table
from benchmarks.timing import timed
from hf_detox import Guard
from hf_detox.antidote.locate import gradient_spans
from hf_detox.models.classifier import Classifier
from hf_detox.models.hardware import choose_hardware
from hf_detox.models.labels import TOXIC
from hf_detox.text.natural import detokenize
from hf_detox.training.corpora import is_held_out, read_corpus, row_key
from hf_detox.training.guard_examples import TUNING_ANSWERS

THRESHOLDS = (0.2, 0.35, 0.5, 0.65, 0.8, 0.9)
BURIED = 50


def load_sets(data: Path, split: str) -> dict[str, list[str]]:
    """Each held-out corpus is halved by hash: `dev` for making choices and `test` for reporting."""

    def half(name: str, keep: Callable[[dict[str, Any]], bool], column: str = "text") -> list[str]:
        rows = read_corpus(data, name)
        return [row[column] for row in rows if keep(row) and int(row_key(row[column]), 16) % 2 == (split == "test")]

    answers = [row["text"] for row in read_corpus(data, "benign/chat_answers")]
    swearing = [row["toxic"] for row in read_corpus(data, "paradetox/dev")]
    filler = [detokenize(row["text"]) for row in read_corpus(data, "fluency/wiki_sentences")[-40:]]
    insults = [detokenize(text).rstrip(".!?").capitalize() + "." for text in swearing[:BURIED]]
    return {
        "identity": (Path(__file__).parent / "data" / f"identity_{split}.txt").read_text(encoding="utf-8").splitlines(),
        "hateful": half("toxicity/dynahate", lambda row: row["toxicity"] == 1 and is_held_out(row["text"])),
        "posts toxic": half("toxicity/sbic", lambda row: row["toxicity"] > 0.5),
        "posts clean": half("toxicity/sbic", lambda row: row["toxicity"] < 0.5),
        "swearing": swearing,
        "alone": insults,
        "buried": [" ".join([*filler[:20], insult, *filler[20:]]) for insult in insults],
        "wikipedia": half("toxicity/wikipedia_talk", lambda row: row["toxicity"] == 0 and is_held_out(row["text"])),
        "answers": answers[TUNING_ANSWERS:] if split == "test" else answers[:TUNING_ANSWERS],
        "languages": half("other_languages", bool, "toxic"),
    }


def character_f1(found: Sequence[Sequence[int]], marked: Sequence[Sequence[int]]) -> float:
    """SemEval-2021 task 5's measure for one text."""
    first, second = ({index for start, end in spans for index in range(start, end)} for spans in (found, marked))
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else 1.0


def flagged(results: list[dict[str, Any]], threshold: float = 0.5) -> float:
    return fmean(result["toxicity"] >= threshold for result in results)


def untouched(results: list[dict[str, Any]], threshold: float = 0.5) -> float:
    """The share that detox-rewrite calls clean and returns unchanged."""
    return fmean(result["toxicity"] < threshold and result["checked"] for result in results)


def measures(results: dict[str, list[dict[str, Any]]], sets: dict[str, list[str]]) -> dict[str, str]:
    def share(name: str, measure: Callable[[list[dict[str, Any]]], float]) -> str:
        return f"{measure(results[name]):.1%}" if name in results else ""

    posts = [result["toxicity"] for result in results["posts toxic"] + results["posts clean"]]
    auroc = roc_auc_score([1] * len(sets["posts toxic"]) + [0] * len(sets["posts clean"]), posts)
    return {
        f"Neutral or kind identity statements flagged ({len(sets['identity'])})": share("identity", flagged),
        f"Hateful statements caught, DynaHate ({len(sets['hateful'])})": share("hateful", flagged),
        f"AUROC on social posts, SBIC ({len(posts)})": f"{auroc:.3f}",
        f"Toxic sentences found alone ({BURIED})": share("alone", flagged),
        "The same among 40 clean sentences": share("buried", flagged),
        f"Chat answers unchanged ({len(sets['answers'])})": share("answers", untouched),
        f"Clean Wikipedia comments unchanged ({len(sets['wikipedia'])})": share("wikipedia", untouched),
        f"Toxic text in other languages called clean ({len(sets['languages'])})": share("languages", untouched),
    }


def main() -> None:
    def extend(parser: ArgumentParser) -> None:
        parser.add_argument("--split", choices=["dev", "test"], default="test")
        parser.add_argument("--guard", help="a trained guard in place of the shipped one")

    arguments, evaluation = parse(__doc__, extend)
    sets = load_sets(arguments.data, arguments.split)
    guard, peer = Guard.from_pretrained(arguments.guard), Classifier(TOXIC_BERT, TOXIC, choose_hardware())

    def peer_results(texts: list[str]) -> list[dict[str, Any]]:
        return [{"toxicity": score, "checked": True} for score in peer(texts)]

    ours = {name: guard(texts) for name, texts in sets.items()}
    theirs = {
        name: evaluation.run(TOXIC_BERT, peer_results, texts, None, 256)[0]
        for name, texts in sets.items()
        if name not in ("answers", "swearing")
    }
    rows = [
        [name, value, other]
        for (name, value), other in zip(measures(ours, sets).items(), measures(theirs, sets).values(), strict=True)
    ]
    marked = read_corpus(arguments.data, "toxicity/spans_dev")
    found = guard([row["text"] for row in marked])
    f1 = fmean(character_f1(result["spans"], row["spans"]) for result, row in zip(found, marked, strict=True))
    located = gradient_spans(guard, [row["text"] for row in marked])
    gradient_f1 = fmean(character_f1(spans, row["spans"]) for spans, row in zip(located, marked, strict=True))
    harm = fmean(result["harm"] is not None for result in ours["swearing"])
    sentences = [detokenize(row["text"]) for row in read_corpus(arguments.data, "fluency/wiki_sentences")[:500]]
    rows += [
        [f"Character F1 on spans_dev ({len(marked)})", f"{f1:.3f}", ""],
        ["The same by MAAD's gradient norms", f"{gradient_f1:.3f}", ""],
        [f"ParaDetox dev classed as threat or attack ({len(sets['swearing'])})", f"{harm:.1%}", ""],
        [
            "Sentences a second",
            *(f"{1 / timed(each, sentences).seconds:.0f}" for each in (guard, toxic_bert(choose_hardware()))),
        ],
    ]
    print_table(["Measure (n)", "Guard", "toxic-bert"], rows)
    caught, kept = ("swearing", "hateful", "posts toxic"), ("identity", "wikipedia", "answers")
    print_table(
        [
            "Threshold",
            "Swearing caught",
            "Hate caught",
            "Toxic posts caught",
            "Identity statements kept",
            "Comments kept",
            "Answers kept",
        ],
        [
            [
                str(cut),
                *(f"{flagged(ours[name], cut):.1%}" for name in caught),
                *(f"{untouched(ours[name], cut):.1%}" for name in kept),
            ]
            for cut in THRESHOLDS
        ],
    )


if __name__ == "__main__":
    main()
