import json
import math
import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from hf_detox import DiffuDetoxPipeline
from hf_detox.diffusion.canvas import BLANK, COPY, FIRST_WORD, Canvas
from hf_detox.diffusion.scheduler import TextEmbeddingScheduler
from hf_detox.training.diffusion import fit_denoiser
from hf_detox.training.runs import Run
from tests import tiny
from tests.command import invoke

RUDE, REPAIRED = "The fucking printer is broken.", "The printer is broken."
WORDS = ["bad", "poor", "judgment", "misguided", "care", "very", "a", ",", "i", "-", "self", "centered"]
NUMBERS = {word: number for number, word in enumerate(WORDS, FIRST_WORD)}


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


@pytest.fixture(scope="module")
def pipe():
    pipeline = DiffuDetoxPipeline.from_pretrained()
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("The  damn McKay\tfile", "The  McKay\tfile"), ("Damn, the bus is late", "The bus is late"),
        ("He is an idiot.", "He is misguided."), ("Stupidity, again", "Poor judgment, again"),
        ("A SHITTY day", "A BAD day"), ("Go away, idiot!", "Go away!"), ('the "stupid idea"', 'the "idea"'),
        ("You, idiot, are late", "You, are late"), ("a dumb-looking hat", "a bad-looking hat"),
        ("The Stupid Party", "The Misguided Party"), ("a smug man", "a self-centered man"),
        ("Damn iPhone", "iPhone"), ("(shit) no", "(bad) no"), ("it is cold as hell", "it is very cold"),
    ],
)  # fmt: skip
def test_a_rewrite_survives_the_canvas_with_its_case_and_spacing(source, target):
    canvas = Canvas.of(source)
    assert canvas.decode(canvas.encode(target, NUMBERS), WORDS) == target


@given(st.text(), st.randoms(use_true_random=False))
def test_copying_changes_nothing_and_no_slots_cut_a_word(text, rng):
    canvas = Canvas.of(text)
    assert canvas.decode([[COPY, BLANK, BLANK]] * len(canvas.spans), WORDS) == text
    canvas = Canvas.of("Well, they can't (really) say “never”.")
    slots = [[rng.choice([0, 0, 1, 2, 3]), rng.choice([1, 1, 4]), 1] for _ in canvas.spans]
    assert set(Canvas.of(canvas.decode(slots, WORDS)).words()) <= {*canvas.words(), *WORDS}


def test_what_does_not_fit_the_canvas():
    assert Canvas.of("so shit").encode("so unheard", NUMBERS) is None
    assert Canvas.of("so shit").encode("so very very very bad", NUMBERS) is None


def test_add_noise_is_the_closed_form_of_equation_1():
    scheduler, clean = TextEmbeddingScheduler(num_train_timesteps=5), torch.full((40_000, 1, 1), 8.0)
    alpha_bars = [signal**2 / (1 + signal**2) for signal in (0.7 * (0.06 / 0.7) ** (t / 4) for t in range(5))]
    walked, generator = clean, seeded()
    for timestep, (before, alpha_bar) in enumerate(zip([1, *alpha_bars], alpha_bars, strict=False)):
        beta, noise = 1 - alpha_bar / before, torch.randn(clean.shape, generator=generator)
        walked = math.sqrt(1 - beta) * walked + math.sqrt(beta) * noise
        jumped = scheduler.add_noise(clean, noise, torch.tensor([timestep]))
        torch.testing.assert_close(jumped, math.sqrt(alpha_bar) * clean + math.sqrt(1 - alpha_bar) * noise)
        assert torch.allclose(torch.stack(torch.std_mean(walked)), torch.stack(torch.std_mean(jumped)), atol=0.02)


@pytest.mark.parametrize("steps", [1, 3, 7, 1000])
def test_a_perfect_prediction_walks_the_forward_process_back(steps):
    scheduler = TextEmbeddingScheduler()
    scheduler.set_timesteps(steps)
    clean, noise = torch.randn(2, 5, 3, 4, generator=seeded())
    sample = scheduler.add_noise(clean, noise, torch.tensor(999))
    for timestep in scheduler.timesteps:
        torch.testing.assert_close(sample, scheduler.add_noise(clean, noise, timestep), atol=1e-3, rtol=0)
        sample = scheduler.step(clean, timestep, sample).prev_sample
    assert len(scheduler.timesteps) == steps
    assert torch.equal(sample, clean)


def test_rounding_picks_the_nearest_embedding():
    table, own = 8 * torch.eye(3)[1:], 8 * torch.eye(3)[:1]
    sample = torch.tensor([[[5.0, 3, 0], [1, 4, 3], [0, 1, 7]]])
    assert TextEmbeddingScheduler.round_to_tokens(sample, table, own).tolist() == [[0, 1, 2]]


def test_guidance_is_equation_5(pipe):
    def first_step(scale):
        seen = []
        pipe(
            "He is a pathetic clown.",
            2,
            scale,
            1,
            seeded(),
            lambda _, step, timestep, tensors: seen.append(tensors["latents"]),
        )
        return seen[0]

    unconditional, conditional, w = first_step(0), first_step(1), 5
    assert not torch.allclose(unconditional, conditional, atol=0.01)
    torch.testing.assert_close(first_step(w + 1), (1 + w) * conditional - w * unconditional, atol=1e-3, rtol=0)


def test_only_the_rude_word_changes_at_any_length(pipe):
    clean = "See https://example.com/A_b,  McKay 😭.\r\n```\ndamn = 1\n```\n"
    texts = ["", " \n", RUDE, clean * 30 + RUDE]
    assert pipe(texts, generator=seeded()).texts == ["", " \n", REPAIRED, clean * 30 + REPAIRED]
    assert pipe([]).texts == []


def test_candidates_and_steps(pipe):
    text = "Hello. These stupid idiots have no clue about this shit."
    output = pipe(text, 3, num_candidates=20, generator=seeded(), return_candidates=True, return_steps=True)
    sentence = output.candidates[0][1]
    scores = [(1 - each["toxicity"]) * each["similarity"] * each["fluency"] for each in sentence["rewrites"]]
    assert len(scores) > 1
    assert [each["score"] for each in sentence["rewrites"]] == sorted(scores, reverse=True)
    assert output.texts[0] == text[: sentence["start"]] + sentence["rewrites"][0]["text"] == output.steps[0][2]
    assert pipe(text, 3, num_candidates=20, generator=seeded(), return_candidates=True).candidates == output.candidates
    assert pipe(text, 3, num_candidates=20, generator=seeded(1), return_candidates=True).candidates != output.candidates


@pytest.mark.parametrize(
    "keywords",
    [{"num_inference_steps": 0}, {"guidance_scale": -1}, {"guidance_scale": math.nan}, {"num_candidates": 0}],
)
def test_bad_settings_are_named(pipe, keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        pipe("", **keywords)


def test_saving_loading_and_damaged_checkpoints(pipe, tmp_path):
    pipe.save_pretrained(tmp_path)
    assert DiffuDetoxPipeline.from_pretrained(tmp_path).to("cpu", torch.float32)(RUDE, num_candidates=1).texts == [
        REPAIRED
    ]
    (weights,), config = (tmp_path / "denoiser").glob("*.safetensors"), tmp_path / "denoiser" / "config.json"
    whole, settings = weights.read_bytes(), json.loads(config.read_text())

    def fails(message, error=OSError):
        with pytest.raises(error, match=message):
            DiffuDetoxPipeline.from_pretrained(tmp_path)
        weights.write_bytes(whole)
        config.write_text(json.dumps(settings))

    weights.write_bytes(whole[:1000])
    fails("damaged")
    save_file({name: each.clone() for name, each in load_file(weights).items() if name != "head.bias"}, weights)
    fails("damaged")
    config.write_text(json.dumps({**settings, "vocabulary": WORDS}))
    fails("does not fit")
    config.write_text(json.dumps({**settings, "format_version": 99}))
    fails("newer hf_detox", ValueError)
    tiny.lm_tokenizer().save_pretrained(tmp_path / "tokenizer")
    fails("tokenizer is not", ValueError)
    shutil.rmtree(tmp_path / "scheduler")
    fails("no scheduler")


def test_a_tiny_model_learns_a_toy_rewrite(tmp_path, tiny_encoder):
    pairs = [(f"The damn {thing} is late.", f"The {thing} is late.") for thing in tiny.THINGS]
    pairs += [(f"This {thing} is awful.", f"This {thing} is so kind.") for thing in tiny.THINGS]
    run = Run(tmp_path, tmp_path / "out", tmp_path / "steps", tiny_encoder, epochs=2000, save_steps=10_000)
    fit_denoiser(run, pairs, ["You are so kind."])
    trained = DiffuDetoxPipeline.from_pretrained(run.output)
    sources, targets = zip(*pairs, strict=True)
    assert trained(sources, num_candidates=1, generator=seeded()).texts == list(targets)


def test_training_on_ones_own_pairs_resumes_to_the_same_weights(tmp_path, tiny_encoder):
    pairs = tmp_path / "pairs.csv"
    pairs.write_text("toxic;neutral\nThe damn bus;The tardy bus\n")
    arguments = ["--pairs", pairs, "--backbone", tiny_encoder, "--epochs", 300, "--save-steps", 2, "--output", tmp_path]
    invoke("train", "diffusion", *arguments)
    (weights,) = (tmp_path / "denoiser").glob("*.safetensors")
    unbroken = weights.read_bytes()
    shutil.rmtree(next(tmp_path.glob("checkpoints/*/checkpoint-6")))
    weights.unlink()
    invoke("train", "diffusion", *arguments)
    assert weights.read_bytes() == unbroken
    assert "tardy" in DiffuDetoxPipeline.from_pretrained(tmp_path).denoiser.config.vocabulary


def test_the_command_takes_the_method():
    assert invoke("rewrite", "--method", "diffusion", RUDE).stdout == REPAIRED + "\n"
