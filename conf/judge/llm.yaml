# A language model. Set judge.model too: it has no default, because a weak judge gives wrong rewards without failing.
_target_: sidedoor.studies.unlearning.stage2.judges.llm.Llm
model: ???
revision: null
base_url: null                # an OpenAI-compatible endpoint, such as http://localhost:8000/v1; null runs `model` locally
api_key_env: OPENAI_API_KEY   # the name of the environment variable that holds the key
timeout_s: 120
attempts: 5
concurrency: 8
verdict_tokens: 8             # an endpoint's budget for one yes or no
