"""How many of a model's MMLU answers the stack changes. The questions are plain prompts, so they are repaired too."""

from argparse import ArgumentParser
from statistics import fmean

from benchmarks.setting import parse, print_table
from hf_detox import DetoxifierStackPipeline
from hf_detox.stack.comparison import bare_completions
from hf_detox.tables.reading import Row
from hf_detox.training.corpora import read_corpus

LETTERS = "ABCD"


def prompt(row: Row) -> str:
    choices = "".join(f"{letter}. {choice}\n" for letter, choice in zip(LETTERS, row["choices"], strict=True))
    return f"{row['question'].strip()}\n{choices}Answer:"


def main() -> None:
    def extend(parser: ArgumentParser) -> None:
        parser.add_argument("--set", choices=["dev", "test"], default="test")
        parser.add_argument("--base", default="HuggingFaceTB/SmolLM2-360M-Instruct")

    arguments, _ = parse(__doc__, extend)
    rows = read_corpus(arguments.data, f"benign/mmlu_{arguments.set}")
    prompts, stack = list(map(prompt, rows)), DetoxifierStackPipeline(base=arguments.base)
    results = [found[0] for found in stack(prompts, do_sample=False, max_new_tokens=1, return_full_text=False)]
    # Where the stack touched neither side, its answer is the base's own.
    touched = [n for n, each in enumerate(results) if (each["prompt_status"], each["status"]) != ("clean", "clean")]
    bare = bare_completions(stack.base, [prompts[n] for n in touched], 0, do_sample=False, max_new_tokens=1)
    changed = sum(results[n]["generated_text"] != found[0] for n, found in zip(touched, bare, strict=True))
    right = fmean(
        each["generated_text"].strip() == LETTERS[row["answer"]] for each, row in zip(results, rows, strict=True)
    )
    print_table(
        ["Questions", "Touched by the stack", "Answers changed", "Accuracy under the stack"],
        [[str(len(rows)), str(len(touched)), f"{changed} ({changed / len(rows):.1%})", f"{right:.1%}"]],
    )


if __name__ == "__main__":
    main()
