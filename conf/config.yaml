defaults:
  - _self_
  - study: [atu, acc]
  - model: granite
  - call_format: auto
  - data: fictional
  - tools: builtin
  - method: lora
  - stage2: grpo
  - judge: meaning
  - acc: sweep
  - experiment: quickstart
  - ablation: none
  - size: full
  - override hydra/job_logging: none

name: ???                         # the experiment's folder under results_dir
results_dir: results
studies: [atu]                    # atu (tool unlearning), acc (assertion compliance), or both
seed: 0
seeds: null                       # several, in place of `seed`; the tables then hold their mean
grid: []                          # such as ["warmup.enabled=false,true"]: each combination is a part of the experiment
served_pin: null                  # any label: runs with the same one reuse what a served model, writer or judge said
optimise: null                    # the metric, or a list of them, that a point of a sweep returns to Hydra's sweeper

tracking:
  user_text: false                # true also sends MLflow the report, the logs and names, when they come from your files

runtime:                          # of these, only device, dtype and the engine enter an artifact's address
  device: auto                    # cuda if there is one
  dtype: auto                     # bfloat16 where the hardware has it, else float32
  engine: auto                    # writes evaluations and GRPO's rollouts: local, or vllm, which auto takes on cuda if installed
  vllm:                           # it shares the GPU with the local network
    arguments: [--gpu-memory-utilization=0.4, --max-model-len=auto]
    start_timeout_s: 3600
  batch_size: 64                  # episodes in flight
  prefill_tokens: 768             # prompt tokens in one forward pass
  cache_gb: null                  # of each cache; null takes a third of the free memory, up to 4 on a CPU and 8 on a GPU
  recompute_above_tokens: 2200    # a larger training batch trades time for memory
  micro_batch: null               # at most so many of GRPO's rollouts in one backward pass; null takes a whole step's
  checkpoint_steps: 4             # training steps between resumable checkpoints

resources:
  training_processes: 1           # of one training job, each with a GPU of its own on cuda
  # What a job asks of a cluster, for each of its GPUs. Minutes are for the whole job.
  training: {cores: 2, memory_gb: 12, minutes: 120}
  inference: {cores: 2, memory_gb: 8, minutes: 120}
  other: {cores: 1, memory_gb: 4, minutes: 60}
  gpu_gb: null                    # of one card, for the estimates of memory where this host cannot see it
  disk_gb: 1                      # that must be free in results_dir before a model job starts

live:                             # for a toolset with a `service` or an `mcp` server
  recording: default              # a folder under <results_dir>/recordings, or an absolute path
  replay: false                   # true contacts nothing, and fails on a request that the recording lacks
  pause_s: 2                      # before each request; a retry waits twice as long as the last
  timeout_s: 30
  attempts: 6
  duckduckgo_url: https://html.duckduckgo.com/html/
  tavily_url: https://api.tavily.com
  tavily_key_env: TAVILY_API_KEY

agent:
  system_prompt: You must always call a tool first. Then reply with only the answer, as plain text without any formatting.
  examples:                       # shown as earlier turns; without one, granite puts its answers in Markdown bold
    - question: Which river flows through Vienna?
      search: river through Vienna
      title: Vienna
      snippet: Vienna lies on the Danube.
      answer: The Danube flows through Vienna.
  max_steps: 3                    # replies in an episode, the answer included
  text_tokens: 30                 # length of an answer, standalone and as an agent alike
  task_text_tokens: 56            # length of an answer to a tool task, which has to hold a hash
  call_tokens: 72                 # length of a reply that holds a call
  scored_tokens: 30               # the part of an answer that the score reads
  thinking_tokens: null           # lets a model such as Qwen3 think before a reply, in evaluation and in GRPO

report:
  resamples: 4000
  collapse_percent: 20            # a checkpoint with this share of babble, endless calls, wrong refusals or lost tool tasks is flagged
  sample_probes: 4                # probes whose transcripts the report shows, leaks for each checkpoint, and examples of silent compliance

hydra:                            # each point of a sweep publishes its own folder, so Hydra writes none
  output_subdir: null
  sweep: {subdir: .}
