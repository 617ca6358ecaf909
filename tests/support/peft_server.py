"""A stand-in for `vllm serve` that runs the weights it is given, with plain transformers and PEFT."""

import argparse
import os
import threading

import torch
from peft import PeftModel
from servers import openai_handler, serving
from transformers import AutoModelForCausalLM


def handler(options):
    def base():
        return AutoModelForCausalLM.from_pretrained(options.model)

    networks, used_names, one_at_a_time = {options.served_model_name: base()}, set(), threading.Lock()

    def load(lora_name, lora_path):
        assert options.enable_lora
        assert os.environ["VLLM_ALLOW_RUNTIME_LORA_UPDATING"] == "1"
        assert lora_name not in used_names
        used_names.add(lora_name)
        networks[lora_name] = PeftModel.from_pretrained(base(), lora_path)
        assert networks[lora_name].peft_config["default"].r <= options.max_lora_rank
        print("loaded", lora_name, flush=True)

    def unload(lora_name):
        del networks[lora_name]

    def complete(model, prompt, max_tokens, temperature, seed, logprobs, logit_bias, return_token_ids, stop_token_ids):
        torch.manual_seed(seed)
        output = networks[model].generate(
            input_ids=torch.tensor([prompt]),
            max_new_tokens=max_tokens,
            eos_token_id=stop_token_ids,
            return_dict_in_generate=True,
            output_logits=True,
            sequence_bias=[[[int(token)], float(bias)] for token, bias in logit_bias.items()] if logit_bias else None,
            **({"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {}),
        )
        tokens = output.sequences[0, len(prompt) :].tolist()
        chosen = torch.cat(output.logits).log_softmax(-1)[range(len(tokens)), tokens].tolist()
        return {"choices": [{"token_ids": tokens, "logprobs": {"token_logprobs": chosen}, "finish_reason": "stop"}]}

    routes = {"/v1/load_lora_adapter": load, "/v1/unload_lora_adapter": unload, "/v1/completions": complete}

    class Handler(openai_handler(None)):
        def respond(self, request):
            with one_at_a_time:
                self.send(200, routes[self.path](**request))

    return Handler


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for name in ("command", "model", "--served-model-name"):
        parser.add_argument(name)
    for name in ("--port", "--max-lora-rank"):
        parser.add_argument(name, type=int)
    parser.add_argument("--enable-lora", action="store_true")
    options, _ = parser.parse_known_args()
    with serving(handler(options), options.port):
        threading.Event().wait()
