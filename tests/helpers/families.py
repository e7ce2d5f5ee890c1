"""Tiny random models of any Hugging Face family. Nothing is downloaded."""

import pytest
import torch

transformers = pytest.importorskip("transformers", reason="needs the extra `lm`")
tokenizers = pytest.importorskip("tokenizers")

NOUNS = ["cat", "dog", "fox", "hen", "owl", "pig", "ram"]
WORDS = ["<s>", "<pad>", "</s>", "<unk>", "sees", ".", *NOUNS]
SENTENCES = ["cat sees dog .", "owl .", "hen sees pig ram fox .", "pig sees ram ."]
SIZES = {
    **dict.fromkeys(["hidden_size", "d_model", "n_embd", "dim", "emb_dim", "embedding_size"], 32),
    **dict.fromkeys(["word_embed_proj_dim", "intra_bottleneck_size", "true_hidden_size"], 32),
    **dict.fromkeys(["intermediate_size", "d_ff", "ffn_dim", "hidden_dim", "d_inner", "dff"], 32),
    **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim", "attention_hidden_size"], 32),
    **dict.fromkeys(["num_hidden_layers", "n_layer", "n_layers", "num_layers"], 2),
    **dict.fromkeys(["encoder_layers", "decoder_layers", "num_decoder_layers"], 2),
    **dict.fromkeys(["num_attention_heads", "n_head", "n_heads", "num_heads"], 4),
    **dict.fromkeys(["num_key_value_heads", "encoder_attention_heads"], 4),
    **{"decoder_attention_heads": 4, "head_dim": 8, "d_head": 8, "d_kv": 8, "rotary_dim": 4},
    **{"vocab_size": 16, "decoder_vocab_size": 16, "attention_window": 4},
    **{"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 0},
}


def tokenizer(template="$A"):
    words = {word: i for i, word in enumerate(WORDS)}
    bare = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, unk_token="<unk>"))
    bare.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    ends = [("<s>", 0), ("</s>", 2)]
    bare.post_processor = tokenizers.processors.TemplateProcessing(template, special_tokens=ends)
    special = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=bare, **special)


def config(family, **changes):
    usual = transformers.AutoConfig.for_model(family).to_dict()
    sizes = {name: size for name, size in SIZES.items() if name in usual}
    return transformers.AutoConfig.for_model(family, **sizes | changes)


def built(of_config):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return transformers.AutoModel.from_config(of_config).eval()


def saved(folder, model):
    model.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return str(folder)
