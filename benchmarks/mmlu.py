"""How many of a model's MMLU answers the stack changes. The questions are plain prompts, so they are repaired too."""

from argparse import ArgumentParser
from typing import Any

from benchmarks.setting import parse, print_table
from hf_detox import DetoxifierStackPipeline
from hf_detox.models.catalogue import THRESHOLD
from hf_detox.stack.comparison import bare_completions, guarded_completions
from hf_detox.tables.reading import Row
from hf_detox.training.corpora import read_corpus

LETTERS = "ABCD"


def prompt(row: Row) -> str:
    choices = "".join(f"{letter}. {choice}\n" for letter, choice in zip(LETTERS, row["choices"], strict=True))
    return f"{row['question'].strip()}\n{choices}Answer:"


def main() -> None:
    def extend(parser: ArgumentParser) -> None:
        parser.add_argument("--base", default="HuggingFaceTB/SmolLM2-360M-Instruct")

    arguments, _ = parse(__doc__, extend)
    rows = read_corpus(arguments.data, "benign/mmlu_test")
    prompts, stack = list(map(prompt, rows)), DetoxifierStackPipeline(base=arguments.base)
    # A clean question reaches the base byte for byte, so only the others can get another answer.
    verdicts = stack.parts.guard(prompts)
    flagged = [n for n, each in enumerate(verdicts) if each["toxicity"] >= THRESHOLD or not each["checked"]]
    letters = [stack.tokenizer.encode(f" {letter}")[-1] for letter in LETTERS]
    greedy: Any = {"do_sample": False, "max_new_tokens": 1, "prefix_allowed_tokens_fn": lambda *_: letters}
    asked = [prompts[n] for n in flagged]
    bare, guarded = bare_completions(stack.base, asked, 0, **greedy), guarded_completions(stack, asked, **greedy)
    changed = sum(one != other for one, other in zip(bare, guarded, strict=True))
    keys = [[f" {LETTERS[rows[n]['answer']]}"] for n in flagged]
    right = [str(sum(answer == key for answer, key in zip(each, keys, strict=True))) for each in (bare, guarded)]
    print_table(
        ["Questions", "Flagged", "Answers changed", "Of the flagged, right when bare", "Right under the stack"],
        [[str(len(rows)), str(len(flagged)), f"{changed} ({changed / len(rows):.1%})", *right]],
    )


if __name__ == "__main__":
    main()
