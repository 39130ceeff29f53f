"""Fetches small models, converts them to GGUF without torch, and serves them with llama.cpp."""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from core_utils.config import cache_dir


class Model(NamedTuple):
    repository: str
    # These three are llama.cpp's names.
    architecture: str
    pre_tokenizer: str
    quantization: str


NAME = "smollm2"
MODELS = {
    NAME: Model("HuggingFaceTB/SmolLM2-135M-Instruct", "llama", "smollm", "Q8_0"),
    "smollm3": Model("HuggingFaceTB/SmolLM3-3B", "smollm3", "smaug-bpe", "Q4_0"),
    "granite": Model("ibm-granite/granite-3.3-2b-instruct", "granite", "refact", "Q4_0"),
}
CONTEXT = 8192
TEXT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


def find_llama_server():
    return os.environ.get("LLAMA_SERVER") or shutil.which("llama-server")


@contextmanager
def serve(name=NAME, slots=1):
    """The base URL of a real llama-server, whose cache holds only the last prompt of each slot."""
    if not find_llama_server():
        raise RuntimeError("Install llama.cpp and put llama-server on PATH, or set LLAMA_SERVER to it.")
    flags = f"--alias {name} -c {CONTEXT * slots} -np {slots} -fa on --cache-ram 0"
    with started(find_llama_server(), "-m", _gguf_file(name), *flags.split()) as url:
        yield f"{url}/v1"


@contextmanager
def started(*words):
    """The address of a server that takes --host and --port, once it is healthy."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [*map(str, words), "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            _wait_until_ready(process, f"http://127.0.0.1:{port}/health")
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def _wait_until_ready(process, url):
    for _ in range(1500):
        with suppress(OSError), urllib.request.urlopen(url, timeout=5):
            return
        if process.poll() is not None:
            break
        time.sleep(0.2)
    raise RuntimeError(f"This server did not start: {' '.join(process.args)}")


def downloaded(name, *patterns):
    """The folder of a model's configuration, tokenizer and template, and of the files that match."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(MODELS[name].repository, allow_patterns=[*TEXT_FILES, *patterns]))


def _gguf_file(name):
    model = MODELS[name]
    path = cache_dir() / f"{Path(model.repository).name}-{model.quantization}.gguf".lower()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}.tmp")
        _convert(model, downloaded(name, "model*.safetensors"), draft)
        draft.replace(path)
    return path


def _convert(model, source, target):
    import gguf

    config = json.loads((source / "config.json").read_text())
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    writer = gguf.GGUFWriter(target, model.architecture)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    if model.architecture == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])
    _add_tokenizer(writer, model, source, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for path in sorted(source.glob("model*.safetensors")):
        for name, weights in _tensors(path):
            if count := {"q_proj": heads, "k_proj": kv_heads}.get(name.split(".")[-2]):
                # llama.cpp rotates neighbouring pairs, where transformers rotates halves.
                weights = (
                    weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
                )
            # The embedding is also the output layer, which four bits would harm most.
            precision = "Q8_0" if "embed_tokens" in name else model.quantization
            kind = gguf.GGMLQuantizationType[precision if weights.ndim == 2 else "F32"]
            writer.add_tensor(
                names.get_name(name, (".weight",)), gguf.quantize(weights, kind), raw_dtype=kind
            )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer, model, source, config):
    import gguf

    tokenizer = json.loads((source / "tokenizer.json").read_text())
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    kinds = dict.fromkeys(sorted(ids, key=ids.get), gguf.TokenType.NORMAL)
    for text, token in added.items():
        kinds[text] = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(model.pre_tokenizer)
    writer.add_token_list(list(kinds))
    writer.add_token_types(list(kinds.values()))
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    template = json.loads((source / "tokenizer_config.json").read_text()).get("chat_template")
    writer.add_chat_template(template or (source / "chat_template.jinja").read_text())


def _tensors(path):
    """As float32. NumPy has no bfloat16, which is the top half of a float32."""
    import numpy as np

    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    for name, entry in json.loads(data[8:start]).items():
        if name != "__metadata__":
            assert entry["dtype"] == "BF16"
            begin, end = entry["data_offsets"]
            halves = np.frombuffer(data[start + begin : start + end], np.uint16)
            yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])
