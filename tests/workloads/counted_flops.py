"""Steps of a model between the profiler's start and stop, after PyTorch has counted the operations of one.

usage: counted_flops.py transformer|resnet
Prints the count of a step's forward pass and that of the whole step. The range "forward" holds that pass.
"""

import sys

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

STEPS = 10


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


class Bottleneck(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        narrow = [convolution(inputs, width, 1), nn.ReLU(True), convolution(width, width, 3, stride), nn.ReLU(True)]
        self.body = nn.Sequential(*narrow, convolution(width, 4 * width, 1))
        self.shortcut = nn.Identity() if inputs == 4 * width else convolution(inputs, 4 * width, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.body(x) + self.shortcut(x))


def resnet_50() -> nn.Module:
    layers, inputs = [convolution(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)], 64
    for width, count in [(64, 3), (128, 4), (256, 6), (512, 3)]:
        for number in range(count):
            layers.append(Bottleneck(inputs, width, 2 if number == 0 and width > 64 else 1))
            inputs = 4 * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, 1000))


if sys.argv[1] == "resnet":
    model, batch = resnet_50(), torch.randn(64, 3, 224, 224)
else:
    layer = nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
    model, batch = nn.TransformerEncoder(layer, 4), torch.randn(16, 512, 1024)
model, batch = model.cuda(), batch.cuda()


def forward() -> Tensor:
    with torch.cuda.nvtx.range("forward"), torch.autocast("cuda", torch.bfloat16):
        loss: Tensor = model(batch).float().square().mean()
    return loss


with FlopCounterMode(display=False) as counter:
    loss = forward()
    of_forward = counter.get_total_flops()
    loss.backward()
print(f"steps {STEPS} forward {of_forward} whole {counter.get_total_flops()}")
forward().backward()
torch.cuda.synchronize()
torch.cuda.profiler.start()
for _ in range(STEPS):
    with torch.cuda.nvtx.range("step"):
        forward().backward()
        torch.cuda.synchronize()
torch.cuda.profiler.stop()
