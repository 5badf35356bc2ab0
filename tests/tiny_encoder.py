"""A tiny random encoder and its tokenizer, made without the network."""

from collections import Counter

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

SPECIAL = {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"}


def tiny_encoder(folder, texts, head="AutoModelForMaskedLM", model_type="bert", **config):
    words = Counter(word for text in texts for word in text.lower().split())
    letters = sorted(set("".join(words)))
    pieces = [*SPECIAL.values(), *letters, *(f"##{letter}" for letter in letters)]
    pieces = list(dict.fromkeys(pieces + [word for word, _ in words.most_common(500)]))
    ids = {piece: index for index, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    special = {f"{role}_token": token for role, token in SPECIAL.items()}
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special)
    wrapped.save_pretrained(folder)
    sizes = {
        "vocab_size": len(pieces),
        "hidden_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 32,
        "max_position_embeddings": 66,
        "pad_token_id": 0,
    }
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        shape = transformers.AutoConfig.for_model(model_type, **sizes | config)
        getattr(transformers, head).from_config(shape).save_pretrained(folder)
    return folder
