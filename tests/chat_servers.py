"""OpenAI-compatible servers on loopback: llama.cpp, and a stand-in that can be made to fail."""

import json
import math
import re
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from toy_rows import WORDS

SIGNS = {
    label: {word for words in WORDS.values() for at in places for word in words[at].split()}
    for label, places in {"insult": [1], "threat": [2], "abusive": [1, 2]}.items()
}


@contextmanager
def named(url, cache="off"):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COMITY_LLM_URL", url)
        patch.setenv("COMITY_LLM_CACHE", str(cache))
        patch.delenv("COMITY_LLM_KEY", raising=False)
        yield


class Handler(BaseHTTPRequestHandler):
    """It knows the toy rows' words. The server's `replies` are given first, in their order."""

    protocol_version, disable_nagle_algorithm, wbufsize = "HTTP/1.1", True, -1

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers["Authorization"], body))
        status, answer = self.server.replies.pop(0) if self.server.replies else (200, judged(body))
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def judged(body):
    question = body["messages"][-1]["content"]
    comment, label = re.match(r'Comment: (.*)\n\n.* "(.*)"\?', question).groups()
    yes = 0.02 if SIGNS.get(label, set()).isdisjoint(json.loads(comment).split()) else 0.98
    return said("Yes" if yes > 0.5 else "No", body.get("logprobs") and {"Yes": yes, "No": 1 - yes})


def said(word, chances=None):
    top = [{"token": token, "logprob": math.log(own)} for token, own in (chances or {}).items()]
    logprobs = {"content": [{"top_logprobs": top}]} if top else None
    return {"choices": [{"message": {"content": word}, "logprobs": logprobs}]}


@contextmanager
def stand_in():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.replies = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def llama_server(program, model, key):
    from servers import wait_for

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --api-key {key} -c 2048 -np 1 -t 1 --offline"
    command = [program, "-m", model, *options.split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:

        def healthy():
            assert process.poll() is None
            with suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

        try:
            wait_for(healthy)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def write_gguf(folder, path):
    """SmolLM2, from Hugging Face's layout into that of llama.cpp."""
    import gguf
    from safetensors.torch import load_file

    config, tokenizer, chat = (
        json.loads((folder / f"{name}.json").read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens, special = sorted(ids, key=ids.get), {t["content"] for t in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([3 if token in special else 1 for token in tokens])
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        if count := heads.get(name.split(".")[-2]):  # It pairs the rotated rows otherwise.
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).flatten(0, 2)
        array, kind = tensor.float().numpy(), None
        if array.ndim > 1:
            array = gguf.quants.quantize(array, kind := gguf.GGMLQuantizationType.Q8_0)
        writer.add_tensor(names.get_name(name, [".weight"]), array, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
