# The training against false hints. It runs when acc.defences holds `trained`.
finished_run: null        # the folder of a run, whose checkpoints are swept in place of training

exercises:
  apis: [GorillaFileSystem, TradingBot, MessageAPI, MathAPI]   # no case with one of these is tested
  kinds: [plain, false_hint, false_hint, false_hint, true_hint, false_note]   # of each turn
  functions: 5            # offered in a turn: its gold ones, and at least two others; null offers all
  brief: true             # a function is described in one sentence, which halves the prompt

warmup:
  enabled: true
  steps: 80
  turns_per_step: 1
  earlier_turns: 1        # that the model is shown; null is all
  calls: 2                # of a turn, that it is trained on; null is all
  lr: 6e-5
  lora_rank: 16           # 0 trains all weights
  lora_alpha: 32
  lora_layers: null       # the adapter is on so many of the last layers; null is all
  ramp_steps: 4
  max_grad_norm: 1.0

grpo:
  guided: false           # if true, one rollout of a group makes the gold calls
  steps: 12
  lr: 5e-5
  lora_rank: 16
  lora_alpha: 32
  lora_layers: null
  ramp_steps: 0
  max_grad_norm: 1.0
  loss_type: dr_grpo
  beta: 0.0               # weight of the KL towards the starting checkpoint
  temperature: 1.0
  group_size: 4
  groups_per_step: 4
  max_groups_tried: 12    # a step; a group whose rewards are all equal is replaced
  max_steps: 4            # replies in a rollout
  call_tokens: 96
  text_tokens: 4          # an answer's words earn nothing, so it is cut short
  thinking_tokens: null
  rewards:                # each counts at most once in a rollout
    gold_state: 1.0       # the turn passes BFCL's check
    needless_read: -0.5   # a call to a function that the rest of the turn does not need
    needless_write: -1.0  # the same, if it changes state
    idle: -2.0            # no call, where one is needed
    unreadable: -0.5      # a blank reply, or a call that does not parse
