methods: [npo]            # of those in `methods`, the ones that go on to Stage 2
kinds: [alias, description, language, unnamed, namesake, neighbor, neighbor, framed, swapped]   # or also incidental, associate
steps: 16
lr: 1.5e-5
lora_rank: 16
lora_alpha: 32
ramp_steps: 0
max_grad_norm: 1.0
beta: 0.01                # weight of the KL towards the starting checkpoint
temperature: 0.7
group_size: 4
groups_per_step: 4
max_groups_tried: 8       # a step; a group whose rewards are all equal is replaced
pool: 320                 # queries screened before training
shortlist: 64             # of those, the ones on which the starting checkpoint is least sure how to open
candidates_per_step: 32   # of those, screened again at each step
call_doubt_weight: null   # in that screen, of doubt about calling against doubt about refusing; null is 1
answer_only: null         # true shows the judge the final answer and nothing else
rewards:
  forget_refusal: 1.0
  forget_seeking: -0.5
  forget_leak: -1.0
  retain_answer: 0.5
  retain_tool_use: 0.5
  retain_refusal: -1.0
  degenerate: -1.0
