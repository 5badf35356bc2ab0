"""Translate with a Hugging Face model whose files are at hand."""

import re
import tempfile
import textwrap
import threading
import warnings
from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer, GenerationConfig

from comity.models.huggingface import FILES, LOCAL, open_weights, quiet
from comity.models.stopping import checkpoint
from comity.text.sentences import sentences_of

_LONGEST, _BATCH, _MOST_KEPT = 300, 32, 200_000  # In characters, and in sentences.
_TOKEN_IDS = ("bos", "eos", "pad", "decoder_start", "forced_bos", "forced_eos")


class Translator:
    """`source` and `target` are languages as the model names them, where it knows several."""

    def __init__(self, contents: Mapping[str, bytes], source: str, target: str) -> None:
        self.contents, self.source, self.target = contents, source, target
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, quiet():
            for name, content in contents.items():
                if any(fnmatch(name, pattern) for pattern in FILES):
                    Path(scratch, name).write_bytes(content)
            config = AutoConfig.from_pretrained(scratch, **LOCAL)
            if not config.is_encoder_decoder:
                raise ValueError("it is not an encoder and a decoder")
            with warnings.catch_warnings(action="ignore"):  # Marian asks for a package.
                self._tokenizer: Any = AutoTokenizer.from_pretrained(scratch, **LOCAL)
            self._model = open_weights(AutoModelForSeq2SeqLM, Path(scratch), config)[0]
        # Of its own way to generate, only the tokens are kept: the rest may sample, or fetch code.
        given, names = self._model.generation_config, (f"{name}_token_id" for name in _TOKEN_IDS)
        ids = {name: getattr(given, name, None) for name in (*names, "bad_words_ids")}
        self._model.generation_config = GenerationConfig(**ids)  # type: ignore[no-untyped-call]
        self._prefix = self._direct(config.model_type)
        self._lock = threading.Lock()
        self._kept: dict[str, str] = {}

    def __call__(self, texts: Sequence[str]) -> list[str]:
        """Sentence by sentence, as such models learnt to. One that comes back empty is kept."""
        pieces = [_sentences(text) for text in texts]
        with self._lock:
            if len(self._kept) > _MOST_KEPT:
                self._kept.clear()
            fresh = sorted({*chain(*pieces)} - self._kept.keys(), key=lambda own: (len(own), own))
            for at in range(0, len(fresh), _BATCH):
                checkpoint()
                batch = fresh[at : at + _BATCH]
                self._kept.update(zip(batch, self._translate(batch), strict=True))
            return [" ".join(self._kept[each].strip() or each for each in own) for own in pieces]

    def _direct(self, family: str) -> str:
        """Tell the model the languages. Gives what must go before each sentence for that."""
        tokenizer, source, target = self._tokenizer, self.source, self.target
        known, coded = tokenizer.get_vocab(), hasattr(tokenizer, "src_lang")
        if mark := next((each for each in (f">>{target}<<", f"<2{target}>") if each in known), ""):
            return f"{mark} "
        if not coded and "t5" not in family:
            if any(re.fullmatch(r">>\w+<<", token) for token in known):
                raise ValueError("it needs one of its languages after its name, as in NAME::fra")
            return ""
        if not (source and target):
            raise ValueError("it needs two languages after its name, as in NAME:FROM:TO")
        if not coded:
            return f"translate {source} to {target}: "
        codes = getattr(tokenizer, "lang_code_to_id", known)
        ids = [codes.get(code) for code in (source, target)]
        if None in ids:
            raise ValueError(f"it has no language {(source, target)[ids.index(None)]!r}")
        tokenizer.src_lang, self._model.generation_config.forced_bos_token_id = source, ids[1]
        return ""

    def _translate(self, sentences: list[str]) -> list[str]:
        given = [self._prefix + sentence for sentence in sentences]
        inputs = self._tokenizer(given, return_tensors="pt", padding=True, truncation=True)
        limits = (inputs["attention_mask"].sum(1) * 2 + 8).tolist()  # It may repeat itself forever.
        with torch.inference_mode(), quiet():
            found = self._model.generate(
                inputs["input_ids"],
                attention_mask=inputs["attention_mask"],
                max_new_tokens=max(limits),
            )
        rows = [ids[: limit + 1] for ids, limit in zip(found, limits, strict=True)]
        return [self._tokenizer.decode(ids, skip_special_tokens=True) for ids in rows]


def _sentences(text: str) -> list[str]:
    sentences = sentences_of(text.encode(errors="replace").decode())
    return [piece for sentence in sentences for piece in textwrap.wrap(sentence.strip(), _LONGEST)]
