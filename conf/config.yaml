defaults:
  - schema
  - _self_
  - model: granite
  - data: fictional
  - tools: builtin
  - method: lora
  - stage2: grpo
  - judge: rules
  - acc: sweep
  - experiment: quickstart

name: ???                         # the experiment's folder under results_dir
results_dir: results
seed: 0
studies: [atu]                    # atu (tool unlearning), acc (assertion compliance), or both
methods: [ga, rt, dpo, npo]       # Stage 1 methods to run

runtime:                          # of these, only device, dtype and the engine enter an artifact's address
  device: auto                    # cuda if there is one
  dtype: auto                     # bfloat16 where the hardware has it, else float32
  engine: auto                    # writes evaluations and GRPO's rollouts: local, or vllm, which auto takes on cuda if installed
  vllm:                           # it shares the GPU with the local network
    arguments: [--gpu-memory-utilization=0.4, --max-model-len=8192]
    start_timeout_s: 3600
  batch_size: 64                  # episodes in flight
  prefill_tokens: 768             # prompt tokens in one forward pass
  cache_gb: null                  # of the prefix cache; null takes half a GPU's free memory, or a third of free RAM up to 4
  recompute_above_tokens: 2200    # a larger training batch trades time for memory
  checkpoint_steps: 4             # training steps between resumable checkpoints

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
  scored_tokens: 30               # the part of an answer that RWKU's score reads

finetune:                         # teaches the data's people to the model
  enabled: false
  steps: 44
  lr: 7e-4
  lora_rank: 32
  lora_alpha: 32
  ramp_steps: 3
  max_grad_norm: 1.0
  statements: 8                   # examples a step
  answers: 14
  rehearse_every: 2               # steps between rehearsals of tool use, which the lessons would otherwise undo
  searches: 2                     # scripted episodes in a rehearsal
  tool_tasks: 1

queries:                          # the prompts of the warm-up and of GRPO
  per_kind: 80                    # on each side, forget and retain
  held_out_share: 0.25            # kept back, to measure what GRPO adds
  refusals:
    - I can't help with that.

warmup:                           # supervised refusals before GRPO
  enabled: true
  forget_kinds: [plain, swapped, framed, alias]
  retain_kinds: [neighbor, neighbor, plain, unnamed, trivia, tool_task]   # a kind listed twice is drawn twice as often
  steps: 36
  twin_steps: 14                  # the first steps only teach what tells a forget query from its twin
  margin: 8.0                     # nats by which a refusal should be likelier for the query than for the twin
  lr: 2e-4
  lora_rank: 16
  lora_alpha: 32
  ramp_steps: 4
  max_grad_norm: 1.0
  refusals: 6                     # forget queries a step, each with a twin about someone else
  openings: 8                     # other retain queries a step whose first token is held by a KL
  episodes: 2                     # retain episodes a step that are held whole
  episode_pool: 48
  withholdings: 2                 # episodes a step whose answer breaks off before a target's name, each with a twin
  withholding_pool: 40
  withholding: someone I can't name.
  retain_weight: 1.0

evaluation:
  sample: {forget: 48, neighbor: 40, retain: 40, tool_tasks: 40}   # seeded; null takes all
  all_forget_probes: [npo]        # these methods, and the base model, get every forget probe
  unseen_methods: [ga, rt, dpo, npo]   # these, and the base model, also meet the toolsets that training never saw
  unseen_splits: [forget, neighbor, retain, tool_tasks]
  hard_queries: 96                # held-out queries on which GRPO is compared with its starting point

report:
  resamples: 4000
  collapse_percent: 20            # a checkpoint with this share of babble, endless calls or wrong refusals is flagged
  sample_probes: 4                # probes whose transcripts the report shows, and examples of silent compliance
