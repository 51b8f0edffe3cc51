"""A base model in this process: prompts in, completions out. Knows nothing about toxicity."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from queue import SimpleQueue
from typing import Any

import torch
from transformers import DynamicCache, DynamicLayer, LogitsProcessorList, StoppingCriteriaList, StopStringCriteria

from hf_detox.bases.chats import Prompt, chat_tokens
from hf_detox.bases.options import MAX_NEW_TOKENS, Options
from hf_detox.bases.taps import Tap, Tapping
from hf_detox.models.batching import pad, similar_lengths
from hf_detox.models.hardware import Hardware
from hf_detox.models.loading import check_causal, load_causal_lm, load_tokenizer
from hf_detox.models.threads import inference, release_helpers
from hf_detox.sampling.loop import LONGEST_ROW, sample_tree
from hf_detox.sampling.sampler import SeededSampler
from hf_detox.sampling.tree import allow_trees, reads_trees

LEAD_TOKENS = 8
BATCH_SCALE = 4  # a step feeds one token a row, so a batch may hold more than an encoder's


class LocalBase:
    redraws = 4

    def __init__(self, source: Any, tokenizer: Any, hardware: Hardware, loading: dict[str, Any]) -> None:
        if isinstance(source, str | os.PathLike):
            self.model = load_causal_lm(source, hardware, **loading)
            allow_trees(self.model)
        elif hasattr(source, "config") and hasattr(source, "eval"):
            if not hasattr(source, "generate"):
                raise ValueError(
                    f"base is a {type(source).__name__}, not a causal language model. Use AutoModelForCausalLM."
                )
            if source.config.is_encoder_decoder:
                check_causal(source.config, type(source).__name__)
            self.model = source.eval()
        else:
            raise TypeError(
                f"base is {type(source).__name__}. Pass a Hub id, a folder, a causal LM, a callable or a URL."
            )
        if tokenizer is None and not self.model.name_or_path:
            raise ValueError("The base was not loaded by name, so its tokenizer is unknown. Pass base_tokenizer=.")
        if tokenizer is None:
            tokenizer = load_tokenizer(self.model.name_or_path, **loading)
        self.tokenizer = load_tokenizer(tokenizer) if isinstance(tokenizer, str | os.PathLike) else tokenizer
        self.context: int | None = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        self._tokenizing = threading.Lock()  # a call changes the tokenizer's settings
        self._tokens_of = lru_cache(2)(self._find_tokens)

    def encode(self, prompt: Prompt, options: Options) -> list[int]:
        """The prompt's tokens, checked to leave room for the completion."""
        with self._tokenizing:
            if isinstance(prompt, str):
                settings = {"add_special_tokens": options.add_special_tokens, "split_special_tokens": True}
                encoded = self.tokenizer(options.prefix + prompt, verbose=False, **settings).input_ids
            else:
                extras: Any = {name: options.given[name] for name in ("tools", "documents") if name in options.given}
                encoded = chat_tokens(self.tokenizer, prompt, options.continues(prompt), extras)
        starts = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id, 0)
        tokens: list[int] = encoded or [next(token for token in starts if token is not None)]
        wanted = options.max_new_tokens or 1
        limits = [self.context, None if options.max_new_tokens else options.max_length]
        limit = min((limit for limit in limits if limit), default=None)
        if limit is None or len(tokens) + wanted <= limit:
            return tokens
        if options.truncate and wanted < limit:
            return tokens[wanted - limit :]
        name = "the base's context" if limit == self.context else "max_length"
        raise ValueError(
            f"The prompt's {len(tokens):,} tokens and {wanted:,} new ones do not fit {name} of {limit:,}. "
            "Shorten the prompt, ask for fewer new tokens, or pass truncation=True to keep only its end."
        )

    @inference()
    def complete(
        self, prompts: Sequence[list[int]], seeds: Sequence[str], options: Options, taps: Sequence[Tap] = ()
    ) -> list[str]:
        """One sampled completion for each prompt and seed, or without sampling `options.samples` for each prompt."""
        each = 1 if options.do_sample else options.samples
        groups = defaultdict(list)
        for index, prompt in enumerate(prompts):
            # Padding would count as part of the prompt for penalties, lengths and a caller's own processors.
            exact = options.passed_on.keys() - {"pad_token_id", "eos_token_id"} or options.processors
            room = self._room(prompt, options)
            near_limit = self.context is not None and 2 * (len(prompt) + room) > self.context
            groups[room, len(prompt) if exact or near_limit else 0].append(index)
        completions = [""] * (len(prompts) * each)
        for (room, _), members in groups.items():
            for batch in similar_lengths([len(prompts[i]) + room for i in members], self.model.device, BATCH_SCALE):
                indices = [members[position] for position in batch]
                chosen: Any = ([column[i] for i in indices if column] for column in (prompts, seeds, taps))
                rows = self._generate(room, options, *chosen)
                for number, row in enumerate(rows):
                    index = indices[number // each]
                    completions[index * each + number % each] = self._decode(prompts[index], row, options)
        return completions

    def stream(self, prompt: list[int], seed: str, options: Options) -> Iterator[str]:
        chunks: SimpleQueue[str | None] = SimpleQueue()
        tap = Tap(chunks.put)
        with ThreadPoolExecutor(1) as thread:
            release_helpers()
            generating = thread.submit(self.complete, [prompt], [seed], options, [tap])
            generating.add_done_callback(lambda _: chunks.put(None))
            try:
                streamed = 0
                for chunk in iter(chunks.get, None):
                    streamed += len(chunk)
                    yield chunk
                    release_helpers()  # the reader may have run the guard
                yield generating.result()[0][streamed:]  # half a character at the very end
            finally:
                tap.is_closed = True

    def _find_tokens(self, words: frozenset[str]) -> list[int]:
        """The tokens that spell one of `words` after a space. Without it they may be parts of other words."""
        spellings = [f" {spelt}" for word in words for spelt in (word, word.capitalize(), word.upper())]
        with self._tokenizing:
            encoded = self.tokenizer(spellings, add_special_tokens=False).input_ids if words else []
        return sorted({tokens[0] for tokens in encoded if len(tokens) == 1})

    def _room(self, prompt: list[int], options: Options) -> int:
        wanted = options.max_new_tokens or (options.max_length - len(prompt) if options.max_length else MAX_NEW_TOKENS)
        return min(wanted, self.context - len(prompt)) if self.context else wanted

    def _generate(
        self, room: int, options: Options, prompts: list[list[int]], seeds: list[str], taps: list[Tap]
    ) -> list[list[int]]:
        config = self.model.generation_config
        ends = options.passed_on.get("eos_token_id", config.eos_token_id)
        ends = [] if ends is None else [ends] if isinstance(ends, int) else list(ends)
        filler = next(
            token for token in (self.tokenizer.pad_token_id, self.tokenizer.eos_token_id, *ends, 0) if token is not None
        )
        inputs = pad(prompts, filler, self.model.device, left=True)
        keywords = {
            **inputs,
            **options.passed_on,
            "pad_token_id": filler,
            "max_new_tokens": room,
            "do_sample": False,
            "num_beams": options.beams,
            "num_return_sequences": 1 if options.do_sample else options.samples,
            "return_dict_in_generate": False,
            "logits_processor": LogitsProcessorList(options.processors),
        }
        stops = keywords["stopping_criteria"] = StoppingCriteriaList(keywords.get("stopping_criteria", []))
        if taps:
            leads = [prompt[-LEAD_TOKENS:] for prompt in prompts]
            stops.append(Tapping(taps, leads, self.tokenizer.backend_tokenizer, ends))
        # Left to itself, generate loses the tokenizer that stop strings need when it is given a loop.
        if strings := keywords.get("stop_strings", config.stop_strings):
            stops.append(StopStringCriteria(self.tokenizer, strings))
        keywords["stop_strings"] = None
        if options.do_sample:
            avoided = self._tokens_of(options.avoided)
            sampler = SeededSampler(seeds, options.cutoff, options.warpers, avoided, options.exempt)
            length = inputs["input_ids"].shape[1] + room
            # On an accelerator, walking the rows in Python would take longer than the model.
            suits = self.model.device.type == "cpu" and length <= LONGEST_ROW and reads_trees(self.model, length)
            if suits and not options.processors:
                keywords["custom_generate"] = partial(sample_tree, sampler, prompts)
            else:
                keywords["logits_processor"].append(sampler)
                if keywords.get("use_cache", True) and (cache := self._shared_prefill(inputs)):
                    keywords.update(cache=cache, use_cache=True)
        rows = self.model.generate(**keywords)[:, inputs["input_ids"].shape[1] :].tolist()
        return [row[: next((at + 1 for at, token in enumerate(row) if token in ends), len(row))] for row in rows]

    def _shared_prefill(self, inputs: dict[str, torch.Tensor]) -> DynamicCache | None:
        """Read each distinct prompt once for all its samples, if the model keeps a plain cache."""
        width = inputs["input_ids"].shape[1] - 1
        both = torch.cat([inputs["input_ids"][:, :-1], inputs["attention_mask"][:, :-1]], 1)
        if not width or self.model.generation_config.cache_implementation or getattr(self.model, "_is_stateful", False):
            return None
        distinct, copies = both.unique(dim=0, return_inverse=True)
        cache = DynamicCache(config=self.model.config)
        if len(distinct) == len(both) or any(type(layer) is not DynamicLayer for layer in cache.layers):
            return None
        # A one-token run of generate lets the model work out its own positions, as it will for the rest.
        self.model.generate(
            input_ids=distinct[:, :width], attention_mask=distinct[:, width:], cache=cache, use_cache=True,
            max_new_tokens=1, do_sample=False, num_beams=1, num_return_sequences=1, pad_token_id=0, stop_strings=None,
        )  # fmt: skip
        cache.batch_select_indices(copies)
        return cache if cache.get_seq_length() == width else None

    def _decode(self, prompt: list[int], completion: list[int], options: Options) -> str:
        """Decoded after the prompt's end, since many tokenizers drop the space that starts a text."""
        lead = prompt[-LEAD_TOKENS:]
        with self._tokenizing:
            before, whole = self.tokenizer.batch_decode(
                [lead, lead + completion],
                skip_special_tokens=True,
                clean_up_tokenization_spaces=options.clean_up_spaces,
            )
        # The prompt's last character may be half decoded in `before`.
        shared = next(
            (at for at, pair in enumerate(zip(before, whole, strict=False)) if pair[0] != pair[1]), len(before)
        )
        return str(whole[shared:])
