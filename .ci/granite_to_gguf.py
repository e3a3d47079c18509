"""Convert a dense Granite 4.0 model to Q8_0 GGUF. conda-forge's llama.cpp has no converter.

usage: granite_to_gguf.py MODEL_DIR OUTPUT
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 - teaches numpy bfloat16
import numpy as np
from safetensors.numpy import load_file

Q8 = gguf.GGMLQuantizationType.Q8_0


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], model: Path) -> None:
    tokenizer = json.loads((model / "tokenizer.json").read_bytes())
    tokens = {id: (text, gguf.TokenType.NORMAL) for text, id in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    texts, kinds = zip(*(tokens[id] for id in range(config["vocab_size"])), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template((model / "chat_template.jinja").read_text("utf-8"))


def interleave(rows: np.ndarray, heads: int) -> np.ndarray:
    """llama.cpp rotates adjacent rows of a head, where transformers pairs its two halves."""
    halves = rows.reshape(heads, 2, len(rows) // heads // 2, -1)
    return halves.swapaxes(1, 2).reshape(rows.shape)


def tensors(config: dict[str, Any], model: Path) -> Iterator[tuple[str, np.ndarray]]:
    weights = {
        name.removeprefix("model.").removesuffix(".weight"): weight
        for name, weight in load_file(model / "model.safetensors").items()
    }
    yield "token_embd", weights["embed_tokens"]
    yield "output_norm", weights["norm"]
    for number in range(config["num_hidden_layers"]):
        old, new = f"layers.{number}.", f"blk.{number}."
        query, key = weights[old + "self_attn.q_proj"], weights[old + "self_attn.k_proj"]
        gate, up = np.split(weights[old + "shared_mlp.input_linear"], 2)
        yield new + "attn_norm", weights[old + "input_layernorm"]
        yield new + "attn_q", interleave(query, config["num_attention_heads"])
        yield new + "attn_k", interleave(key, config["num_key_value_heads"])
        yield new + "attn_v", weights[old + "self_attn.v_proj"]
        yield new + "attn_output", weights[old + "self_attn.o_proj"]
        yield new + "ffn_norm", weights[old + "post_attention_layernorm"]
        yield new + "ffn_gate", gate
        yield new + "ffn_up", up
        yield new + "ffn_down", weights[old + "shared_mlp.output_linear"]


def convert(model: Path, output: Path) -> None:
    config = json.loads((model / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "granite")
    add_shape(writer, config)
    add_tokenizer(writer, config, model)
    for name, tensor in tensors(config, model):
        values = tensor.astype(np.float32)
        if values.ndim == 1:
            writer.add_tensor(f"{name}.weight", values)
        else:
            writer.add_tensor(f"{name}.weight", gguf.quantize(values, Q8), raw_dtype=Q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:]))
