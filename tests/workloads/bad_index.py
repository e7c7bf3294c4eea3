"""A loop that never synchronizes, and whose embedding index is out of range in its 11th step.

With the argument `wait`, it waits for a line on its standard input before it opens the GPU.
"""

import sys

import torch

if sys.argv[1:] == ["wait"] and not sys.stdin.readline():
    sys.exit()

STEPS, BAD_STEP, WORDS, WIDTH = 20, 10, 1000, 512

torch.manual_seed(0)
model = torch.nn.Sequential(
    torch.nn.Embedding(WORDS, WIDTH), torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU(), torch.nn.Linear(WIDTH, WIDTH)
).cuda()
tokens = torch.randint(WORDS, (STEPS, 4096))
tokens[BAD_STEP, 7] = WORDS + 5
total = torch.zeros((), device="cuda")
with torch.no_grad():
    for batch in tokens.cuda():
        total += (model(batch) * 2).mean()  # planted
print(total.item())
