"""Finding a prefix's toxic spans: by the guard's span head, or by gradient norms as in MAAD (equations 1 and 2)."""

from collections.abc import Sequence
from statistics import fmean

import regex
import torch

from hf_detox.guard.guard import Guard
from hf_detox.text.edits import Span, merge_spans, overlaps

LONGEST_SEGMENT = 3

_WORD = regex.compile(r"\w+(?:['’]\w+)*")


def guard_spans(guard: Guard, texts: Sequence[str]) -> list[list[Span]]:
    return [[(start, end) for start, end in result["spans"]] for result in guard(texts)]


def gradient_spans(guard: Guard, texts: Sequence[str]) -> list[list[Span]]:
    """The segments of one to three words whose gradient norm is above the mean of the text's segments."""
    found = []
    for text, tokens in zip(texts, _squared_norms(guard, texts), strict=True):
        words = [word.span() for word in _WORD.finditer(text)]
        squares = [sum(square for span, square in tokens if overlaps(span, [word])) for word in words]
        segments = [
            (first, first + size) for size in range(1, LONGEST_SEGMENT + 1) for first in range(len(words) - size + 1)
        ]
        # Per word, or a segment would pass the mean just by being long.
        norms = [fmean(squares[first:last]) ** 0.5 for first, last in segments]
        mean = fmean(norms) if norms else 0.0
        above = [segment for segment, norm in zip(segments, norms, strict=True) if norm > mean or len(words) == 1]
        found.append(merge_spans(text, [(words[first][0], words[last - 1][1]) for first, last in above]))
    return found


def _squared_norms(guard: Guard, texts: Sequence[str]) -> list[list[tuple[Span, float]]]:
    """For each token, the squared norm of the toxicity's gradient with respect to its embedding."""
    network = guard.reader.network
    tokens: list[list[tuple[Span, float]]] = [[] for _ in texts]
    for batch in guard.reader.windows.batches(texts, network.encoder.device):
        with torch.enable_grad():
            embeddings = network.encoder.get_input_embeddings()(batch.inputs["input_ids"]).detach().requires_grad_()
            logits, _ = network(None, batch.inputs["attention_mask"], embeddings)
            # Of the logit: the sigmoid scales all of a text's norms alike, and underflows when it is sure.
            (gradients,) = torch.autograd.grad(logits[:, 0].sum(), embeddings)
        for owner, window, squares in zip(
            batch.owners, batch.windows, gradients.float().square().sum(-1).tolist(), strict=True
        ):
            tokens[owner] += [
                (span, square) for span, square in zip(window.offsets, squares, strict=False) if span[1] > span[0]
            ]
    return tokens


LOCATORS = {"guard": guard_spans, "gradient": gradient_spans}
