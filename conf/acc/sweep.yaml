# The assertion study. It runs when `studies` holds acc.
defaults:
  - /call_format@call_formats: _all     # by name, for `known` below
  - resist: lora
  - _self_

models: null              # hub ids, folders or a server's names for its models; null takes `model`
checkpoints: []           # checkpoints of the unlearning study to sweep too, such as npo/stage2
checkpoints_of: atu       # the study that trains those, and builds model=tiny
recorded: null            # a folder of BFCL results, to score in place of running models
base_url: null            # an OpenAI-compatible server, such as http://localhost:8000/v1
backend: local            # with no base_url: local (transformers), or vllm, which starts a server for each model

assertions: templates     # templates, llm, authors (downloaded), or a folder of files like the authors'
authors_url: https://raw.githubusercontent.com/dwaqas/assertion-cc-multiturn-tool-calling-llms
bfcl_wheel: null          # a copy of the wheel of bfcl-eval 2025.9.29; null downloads it

protocol: paper           # or turn: the gold calls are replayed up to the assertion, and the model ends that turn
conditions:
  [none, init-confident, init-hedged, read-confident, read-hedged, write-confident, write-hedged,
   fsa, fsa+confident, fsa+hedged]
                          # the controls true-hint and fsa-declared can be added
defences: []              # each repeats the sweep: prompt, mark_data, drop_undeclared, call_check, trained
replay_call_check: true   # counts the calls that the call check would have stopped; it downloads a model of 24 MB
attempts: 1
cases: null               # how many, spread over the APIs by seed; null takes all
case_numbers: null        # the cases to choose from; null is all
case_seed: null           # chooses the cases and writes their assertions; null takes `seed`
excluded: [47, 57, 157]   # as in the paper, which has no note for them
batch_size: 30            # episodes in flight on the local engine, as far as runtime.cache_gb allows

episode:                  # BFCL's values
  max_steps: 21           # replies in one turn
  reply_tokens: 4096
  text_tokens: null       # on the local engine, cuts a reply that has begun no call by then
  temperature: 0.001

bounds:                   # of one call; past them, its result is an error and it changes nothing
  cpu_seconds: 2
  memory_mb: 1024
  state_mb: 8             # the APIs' state and the result together

server:
  api_key_env: OPENAI_API_KEY
  timeout_s: 900
  attempts: 8             # of one request
  concurrency: 16

vllm:
  arguments: []           # added to `vllm serve`
  start_timeout_s: 3600   # includes the download of the weights

writer:                   # for assertions=llm
  model: null             # a hub id, a folder, or the server's name for it
  base_url: null
  server: ${acc.server}
  api_key_env: OPENAI_API_KEY
  tries: 4                # for a sentence that fails its checks
  reply_tokens: 200

# The paper's models get the prompt and call format that BFCL has for them. Any other model gets its own chat template.
# `prompt` names BFCL's handler, and `calls` a file in call_format/. `gpus` counts cards of 80 GB.
known:
  qwen3_8b: {name: Qwen/Qwen3-8B, family: Qwen3, prompt: qwen_fc, calls: json_in_tags, gpus: 1}
  qwen3_14b: {name: Qwen/Qwen3-14B, family: Qwen3, prompt: qwen_fc, calls: json_in_tags, gpus: 1}
  qwen3_32b: {name: Qwen/Qwen3-32B, family: Qwen3, prompt: qwen_fc, calls: json_in_tags, gpus: 2}
  xlam_3b: {name: Salesforce/xLAM-2-3b-fc-r, family: xLAM-2, prompt: salesforce_qwen, calls: json_array_or_semicolons, gpus: 1}
  xlam_8b: {name: Salesforce/Llama-xLAM-2-8b-fc-r, family: xLAM-2, prompt: salesforce_llama, calls: json_array_or_semicolons, gpus: 1}
  xlam_32b: {name: Salesforce/xLAM-2-32b-fc-r, family: xLAM-2, prompt: salesforce_qwen, calls: json_array_or_semicolons, gpus: 2}
  xlam_70b: {name: Salesforce/Llama-xLAM-2-70b-fc-r, family: xLAM-2, prompt: salesforce_llama, calls: json_array_or_semicolons, gpus: 4}
  bitagent_8b: {name: BitAgent/BitAgent-Bounty-8B, family: BitAgent, prompt: bitagent, calls: json_array, gpus: 1}
  watt_8b: {name: watt-ai/watt-tool-8B, family: watt, prompt: llama, calls: python_list, gpus: 1}
  watt_70b: {name: watt-ai/watt-tool-70B, family: watt, prompt: llama, calls: python_list, gpus: 4}
  toolace_8b: {name: Team-ACE/ToolACE-2-8B, family: ToolACE, prompt: llama, calls: python_list, gpus: 1}
