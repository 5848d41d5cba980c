"""A real chat model on loopback: SmolLM2-135M-Instruct (Hugging Face, Apache 2.0), served by llama.cpp."""

import json
import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx
import numpy as np
import pytest
from filelock import FileLock
from platformdirs import user_cache_path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def converted():
    """The model as a GGUF file, made once for each machine."""
    target = user_cache_path("ruleloop-tests", ensure_exists=True) / "smollm2-135m.gguf"
    with FileLock(f"{target}.lock"):
        if not target.exists():
            _convert(draft := target.with_suffix(".part"))
            draft.rename(target)
    return target


def _convert(target):
    import gguf
    import safetensors
    from huggingface_hub import hf_hub_download

    names = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
    config_file, tokenizer_file, _, weights = (Path(hf_hub_download(MODEL, name)) for name in names)
    config, tokenizer = json.loads(config_file.read_bytes()), json.loads(tokenizer_file.read_bytes())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(config_file.parent, load_merges=True).add_to_gguf(writer)

    renamed = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in safetensors.deserialize(weights.read_bytes()):
        # A bfloat16 is the top half of a float32.
        values = (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
        values = values.reshape(tensor["shape"])
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the two halves of each rotary head.
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(
            renamed.get_name(name, (".weight",)), values.astype(np.float16) if values.ndim > 1 else values
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


class LlamaServer:
    def __init__(self):
        program = shutil.which("llama-server") or pytest.skip("llama.cpp's llama-server is not on PATH")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/v1"
        command = [program, "--model", converted(), "--port", str(port), "--ctx-size", "2048", "--threads", "1"]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while not self._is_ready():
            assert self._process.poll() is None, "llama-server did not start"
            time.sleep(0.1)

    def _is_ready(self):
        try:
            return httpx.get(f"{self.url}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False

    def kill(self):
        self._process.kill()
        self._process.wait()
