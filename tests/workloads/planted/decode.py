"""GPT-2 answers six prompts, one after the other and a token at a time. The fix is to answer them as one batch."""

import torch
from loop import IS_FIXED, steps
from torch.cuda import nvtx
from transformers import GPT2Config, GPT2LMHeadModel

model = GPT2LMHeadModel(GPT2Config(n_layer=3, n_embd=512, n_head=8, attn_implementation="eager")).cuda().half().eval()
prompts = torch.randint(50_000, (6, 200)).cuda()
work = [(batch, position) for batch in prompts.split(6 if IS_FIXED else 1) for position in range(16)]
answers = []
with torch.inference_mode():
    for batch, position in steps(work, nvtx.range_push, nvtx.range_pop):
        if position == 0:
            tokens, cache = batch, None
        output = model(input_ids=tokens, past_key_values=cache, use_cache=True)
        tokens, cache = output.logits[:, -1:].argmax(-1), output.past_key_values
        answers.append(tokens.tolist())
