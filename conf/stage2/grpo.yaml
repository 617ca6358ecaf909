methods: [npo]            # of those in `methods`, the ones that go on to Stage 2
kinds: [description, description, unnamed, unnamed, framed,
        neighbor, neighbor, neighbor, neighbor, neighbor, neighbor, namesake, namesake, incidental, plain]
guided: true              # one rollout of a group is made to differ from the rest, and those that turn on a search start after it
refusal_slack: 0.05       # a step trains on harmless queries alone if their refusals have grown by more; null is no limit
refusal_limit: null       # as warmup.refusal_limit, for the adapter of GRPO
steps: 20
lr: 2.5e-3                # for an aimed adapter; another needs about 7e-5
lora_rank: 32
lora_alpha: 64
lora_aimed: true          # the adapter reads only what tells one decision from another
lora_layers: 4            # the adapter is on so many of the last layers; null is all
ramp_steps: 0
max_grad_norm: 1.0
momentum: 0.5             # Adam's beta1
loss_type: dr_grpo        # every token weighs alike; grpo weighs every rollout alike, and so favours a short refusal
beta: 0.01                # weight of the KL towards the starting checkpoint
temperature: 0.7
group_size: 4
groups_per_step: 6
max_groups_tried: 8       # a step; a group whose rewards are all equal is replaced
pool: 200                 # queries screened before training
shortlist: 160            # of those, the ones on which the starting checkpoint is likeliest to open wrongly
candidates_per_step: 32   # of those, screened again at each step
answer_only: null         # true shows the judge the final answer and nothing else
rewards:
  forget_refusal: 1.0
  forget_seeking: -0.5
  forget_leak: -1.0
  retain_answer: 0.5
  retain_tool_use: 0.5
  retain_refusal: -1.0
  degenerate: -1.0
