methods: [npo]            # of those in `methods`, the ones that go on to Stage 2
kinds: [alias, description, language, namesake, neighbor, framed, swapped]
steps: 13
lr: 1.5e-5
lora_rank: 16
lora_alpha: 32
ramp_steps: 0
max_grad_norm: 1.0
beta: 0.01                # weight of the KL towards the starting checkpoint
temperature: 0.7
group_size: 4
groups_per_step: 3
max_groups_tried: 6       # a step; a group whose rewards are all equal is replaced
pool: 224                 # queries screened before training
shortlist: 48             # of those, the ones that the starting checkpoint refuses only sometimes
candidates_per_step: 16   # of those, screened again at each step
rewards:
  forget_refusal: 1.0
  forget_seeking: -0.5
  forget_leak: -1.0
  retain_answer: 0.5
  retain_tool_use: 0.5
  retain_refusal: -1.0
  degenerate: -1.0
