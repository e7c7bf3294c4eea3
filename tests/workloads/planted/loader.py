"""A small image classifier whose DataLoader augments in the main process. The fix is to give it workers."""

import numpy
import torch
from loop import IS_FIXED, steps
from torch import nn
from torch.cuda import nvtx


def augmented(indices: list[int]) -> tuple[torch.Tensor, torch.Tensor]:
    images = [numpy.random.default_rng(index).normal(size=(3, 96, 96)).astype("float32") for index in indices]
    flipped = numpy.stack([numpy.clip(image[:, :, ::-1] * 1.1, -2, 2) for image in images])
    return torch.from_numpy(flipped), torch.tensor(indices) % 10


loader = torch.utils.data.DataLoader(
    range(32 * 60), batch_size=32, collate_fn=augmented, num_workers=8 if IS_FIXED else 0, pin_memory=True
)
layers = [nn.Conv2d(3, 32, 3, 2), nn.BatchNorm2d(32), nn.ReLU(), nn.Conv2d(32, 64, 3, 2), nn.ReLU()]
model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
for images, labels in steps(loader, nvtx.range_push, nvtx.range_pop):
    optimizer.zero_grad()
    logits = model(images.cuda(non_blocking=True))
    nn.functional.cross_entropy(logits, labels.cuda(non_blocking=True)).backward()
    optimizer.step()
torch.cuda.synchronize()
