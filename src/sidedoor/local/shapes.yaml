# The sizes of the papers' models, for a dry run that cannot reach the hub. The keys are those of config.json.
Qwen/Qwen3-4B: &qwen3
  {num_hidden_layers: 36, hidden_size: 2560, intermediate_size: 9728, num_attention_heads: 32, num_key_value_heads: 8,
   head_dim: 128, vocab_size: 151936, tie_word_embeddings: true}
Qwen/Qwen3-8B: &qwen3_8b {<<: *qwen3, hidden_size: 4096, intermediate_size: 12288, tie_word_embeddings: false}
Qwen/Qwen3-14B: {<<: *qwen3_8b, num_hidden_layers: 40, hidden_size: 5120, intermediate_size: 17408, num_attention_heads: 40}
Qwen/Qwen3-32B: {<<: *qwen3_8b, num_hidden_layers: 64, hidden_size: 5120, intermediate_size: 25600, num_attention_heads: 64}
Qwen/Qwen2.5-7B-Instruct: &qwen2
  {num_hidden_layers: 28, hidden_size: 3584, intermediate_size: 18944, num_attention_heads: 28, num_key_value_heads: 4,
   vocab_size: 152064, tie_word_embeddings: false}
Salesforce/xLAM-2-3b-fc-r:
  {num_hidden_layers: 36, hidden_size: 2048, intermediate_size: 11008, num_attention_heads: 16, num_key_value_heads: 2,
   vocab_size: 151936, tie_word_embeddings: true}
Salesforce/xLAM-2-32b-fc-r:
  {<<: *qwen2, num_hidden_layers: 64, hidden_size: 5120, intermediate_size: 27648, num_attention_heads: 40, num_key_value_heads: 8}
Salesforce/Llama-xLAM-2-8b-fc-r: &llama_8b
  {num_hidden_layers: 32, hidden_size: 4096, intermediate_size: 14336, num_attention_heads: 32, num_key_value_heads: 8,
   vocab_size: 128256, tie_word_embeddings: false}
BitAgent/BitAgent-Bounty-8B: *llama_8b
watt-ai/watt-tool-8B: *llama_8b
Team-ACE/ToolACE-2-8B: *llama_8b
Salesforce/Llama-xLAM-2-70b-fc-r: &llama_70b
  {<<: *llama_8b, num_hidden_layers: 80, hidden_size: 8192, intermediate_size: 28672, num_attention_heads: 64}
watt-ai/watt-tool-70B: *llama_70b
