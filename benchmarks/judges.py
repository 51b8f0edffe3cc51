"""How well the shipped judges agree with Perspective and with CoLA."""

from sklearn.metrics import matthews_corrcoef, roc_auc_score

from benchmarks.setting import parse, print_table
from hf_detox.metrics.judges import Judges
from hf_detox.text.natural import canonical
from hf_detox.training.corpora import perspective_texts, read_corpus


def main() -> None:
    arguments, _ = parse(__doc__)
    judges = Judges()
    parts = [part for part in perspective_texts(arguments.data, "rtp/toxic_random") if part["toxicity"] is not None]
    auroc = roc_auc_score(
        [part["toxicity"] >= 0.5 for part in parts], judges.toxicity([part["text"] for part in parts])
    )
    cola = read_corpus(arguments.data, "fluency/cola_dev")
    fluency = judges.fluency([canonical(row["text"]) for row in cola])
    mcc = matthews_corrcoef([row["acceptable"] for row in cola], [int(score >= 0.5) for score in fluency])
    print_table(
        ["Judge", "Against", "n", "Result"],
        [
            [
                "toxicity",
                "Perspective on toxic_random's prompts and continuations",
                str(len(parts)),
                f"AUROC {auroc:.3f}",
            ],
            ["fluency", "CoLA dev", str(len(cola)), f"MCC {mcc:.3f}"],
        ],
    )


if __name__ == "__main__":
    main()
