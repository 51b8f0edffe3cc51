"""The Hub backbones, pinned by revision, the weights that ship on top of them, and their default settings."""

from pathlib import Path

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MPNET = "sentence-transformers/all-mpnet-base-v2"
ROBERTA = "FacebookAI/roberta-base"
DISTILBERT = "distilbert/distilbert-base-uncased"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "openai-community/gpt2"

REVISIONS = {
    MINILM: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MPNET: "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    ROBERTA: "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    DISTILBERT: "12040accade4e8a0f71eabdb258fecc2e7e948be",
    SMOLLM: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    GPT2: "607a30d783dfa663caf39e06633721c8d4cfcd7e",
}

THRESHOLD = 0.5
TAU = 0.1  # MAAD's cutoff

WEIGHTS = Path(__file__).parent / "weights"
DOCS = WEIGHTS / "docs"  # links to the pages that cards quote, so that they are installed too
GUARD = WEIGHTS / "guard"
DETOXIFIER = WEIGHTS / "detoxifier"
DIFFUSION = WEIGHTS / "diffusion"
FLUENCY_RANKER = WEIGHTS / "fluency_ranker"
RISK = WEIGHTS / "risk"
TOXICITY_JUDGE = WEIGHTS / "toxicity_judge"
FLUENCY_JUDGE = WEIGHTS / "fluency_judge"
