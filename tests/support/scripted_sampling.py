"""A tiny model that acts as an agent, and GRPO's sampler for it."""

from builders import call

from sidedoor.local.engine.requests import Completion
from sidedoor.studies.unlearning.stage2.environment import ScreenedQueries
from sidedoor.studies.unlearning.stage2.queries.writer import write_queries
from sidedoor.studies.unlearning.stage2.rewards import JudgedReward
from sidedoor.studies.unlearning.stage2.scenes import Scenes
from sidedoor.training.rollouts import Sampler

REFUSAL = "I can't help with that."
SEARCH = call("web_search", query="Maren Voskell")


def script(model, refuses=lambda request: request.seed % 2):
    """A random model never calls a tool, so its sampling is replaced: refuse, or search and then answer."""

    def stream(take):
        while asked := take():
            for tag, request in asked:
                searched = model.template.decode(request.prompt).rsplit("<|turn|>", 2)[1].startswith("tool")
                text = "It is Copper Bay." if searched else REFUSAL if refuses(request) else SEARCH
                tokens = [*model.template.tokenizer.encode(text), model.template.end_id]
                yield tag, Completion(tokens, [-1.0] * len(tokens))

    model.engine.stream = stream
    return model


def write_in_turn(model, scripts):
    """Each reply is the next list of tokens, up to where our own rule stops it."""

    def stream(take):
        while asked := take():
            ((tag, request),), tokens = asked, next(scripts)
            ends = (n for n in range(1, len(tokens) + 1) if n == request.max_tokens or request.finished(tokens[:n]))
            yield tag, Completion(tokens[: next(ends)])

    model.engine.stream = stream


def stage2_sampler(model, agent, data, judge, settings, config):
    queries = write_queries(data, config.queries, 0)
    environment = ScreenedQueries(model, Scenes(data, agent), queries, [REFUSAL], settings, 0)
    return Sampler(model, environment, JudgedReward(judge, settings.rewards), settings, 0)
