import peft_server
import pytest
import torch
from peft import get_peft_model
from servers import fake_vllm

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message
from sidedoor.local.adapters import lora_config
from sidedoor.local.checkpoints import Weights, save_update
from sidedoor.local.engine.requests import Request
from sidedoor.local.vllm import server as vllm
from sidedoor.local.vllm.engine import replying_through_vllm
from sidedoor.models.protocol import Chat, Limits, replies

CHATS = [Chat((Message("user", text),)) for text in ("Who is Maren?", "Hello", "Where was he born?")]


def shake(network):
    with torch.no_grad():
        for weight in (weight for weight in network.parameters() if weight.requires_grad):
            weight.add_(torch.randn_like(weight) / 20)
    return network


def with_adapter(network, settings, rank):
    return shake(get_peft_model(network, lora_config(rank, 6)))


def test_the_server_gets_full_weights_their_adapters_and_each_change_in_training(
    load_tiny, tiny_folder, config, tmp_path, monkeypatch
):
    monkeypatch.setenv(vllm.KEY_VARIABLE, "")
    # Nothing listens there, so any request that went by the proxy would fail.
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:0")
    monkeypatch.setenv("no_proxy", "example.org")
    torch.manual_seed(0)
    updates = [tmp_path / name for name in ("early adapter", "full", "adapter", "another adapter")]
    for done, rank in enumerate([2, 0, 4, 3]):
        network = load_tiny(*updates[:done]).network
        changed = with_adapter(network, config.stage2, rank) if rank else shake(network.requires_grad_())
        save_update(changed, updates[done])
    model, log, seen = load_tiny(*updates), tmp_path / "log", set()
    local = model.engine

    def check():
        # A reply with no call is cut at five tokens, though the server was asked for nine.
        remote, served = model.engine, replies(model, CHATS, Limits(5, 9, 5))
        model.engine = local
        for own, theirs in zip(replies(model, CHATS, Limits(5, 9, 5)), served, strict=True):
            assert own.token_ids == theirs.token_ids
            assert own.logprobs == pytest.approx(theirs.logprobs, abs=1e-3)
        model.engine = remote
        seen.add(tuple(reply.token_ids for reply in served))

    program = fake_vllm(tmp_path, peft_server.__file__)
    with replying_through_vllm(program, model, Weights.of(str(tiny_folder), None, updates), 2, log):
        check()
        check()
        best, second = local.next_token_logprobs([[5, 6, 7]])[0].topk(2).indices.tolist()
        assert model.engine.generate([Request([5, 6, 7], 1, barred=(best,))])[0].tokens == [second]
        trained = with_adapter(model.network, config.stage2, 2)
        check()
        shake(trained)
        check()
    assert len(seen) == log.read_text().count("loaded") == 3
    with pytest.raises(SidedoorError, match=r"vLLM failed \(APIConnectionError\)"):
        replies(model, CHATS, Limits(5, 9, 5))


def test_ranks_that_vllm_cannot_take_are_refused_before_it_starts(load_tiny, tiny_folder, tmp_path):
    with (
        pytest.raises(SidedoorError, match="add up to 600"),
        replying_through_vllm("false", load_tiny(), Weights.of(str(tiny_folder), None, []), 600, tmp_path / "log"),
    ):
        pytest.fail("no server is up")
