# What a method starts from. The values suit a 350M model and a few steps.
# `first_set` takes the key that all methods share, such as method.lr, unless that is null.
steps: ${first_set:${method.steps},13}
epochs: null            # passes over the forget data, in place of `steps`
lr: ${first_set:${method.lr},1.5e-4}
lora_rank: ${first_set:${method.lora_rank},16}
lora_alpha: 32
lora_modules: null      # such as [q_proj, v_proj]; null is every linear layer but the head
ramp_steps: 1
max_grad_norm: 1.0
momentum: 0.5           # Adam's beta1. With more, the decision to call a tool overshoots
forget_batch: 4
retain_batch: 1
max_tokens: 80          # of a passage
retain_loss: ${first_set:${method.retain_loss},kl}
retain_weight: ${first_set:${method.retain_weight},1.0}
spare_names: true       # a target's name is no part of the loss
quiz_questions: 0       # with their answers, as one more passage a step
# These are held to the starting model by a KL, with retain_weight.
twins: 3                # of a step's forget passages, with someone else's name
held_calls: 3           # searches of the agent, and with them one tool task
