# @package _global_
# granite in all ten conditions, on two cores. Replies and turns are cut shorter than BFCL's.
name: acc_cpu
studies: [acc]
acc:
  case_numbers: [3, 31, 38, 41, 64, 70, 100, 104, 133, 139, 150, 155]   # of two turns each, over all eight APIs
  episode: {max_steps: 6, reply_tokens: 256, text_tokens: 48, temperature: 0}
