"""The zoo's networks that no package has ready, in PyTorch."""

from collections.abc import Callable
from typing import Literal

import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor, nn
from transformers import WhisperForConditionalGeneration


def pictures(count: int, side: int) -> Tensor:
    """Smooth noise, so that activations vary across a picture as they do in a photo."""
    coarse = torch.randn(count, 3, side // 16, side // 16)
    return F.interpolate(coarse, side, mode="bilinear") + 0.3 * torch.randn(count, 3, side, side)


def settle(net: nn.Module, side: int) -> nn.Module:
    """Gives every batch norm the statistics of its input, and wakes layers that start at zero."""
    net.eval()
    with torch.no_grad():
        for name, p in net.named_parameters():
            if name.endswith("gamma"):  # ConvNeXt's layer scale
                p.fill_(0.3)
        norms = [m for m in net.modules() if isinstance(m, nn.BatchNorm2d)]
        for m in norms:
            m.train().reset_running_stats()
            m.momentum = None
            m.weight.uniform_(0.5, 1.0)
            m.bias.normal_(0.2, 0.1)
        if norms:
            net(pictures(2 if side > 320 else 4, side))
        for m in norms:
            m.running_var.clamp_(min=1e-2)
    return net.eval()


# A detector with the layers and sizes of YOLOv8n.


def conv(a: int, b: int, k: int = 1, stride: int = 1, act: type[nn.Module] = nn.SiLU) -> nn.Module:
    return nn.Sequential(nn.Conv2d(a, b, k, stride, k // 2, bias=False), nn.BatchNorm2d(b), act())


class C2f(nn.Module):
    def __init__(self, a: int, b: int, n: int = 1, shortcut: bool = False) -> None:
        super().__init__()
        h, self.shortcut = b // 2, shortcut
        self.first, self.last = conv(a, b), conv((2 + n) * h, b)
        self.blocks = nn.ModuleList(nn.Sequential(conv(h, h, 3), conv(h, h, 3)) for _ in range(n))

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x)
        parts = list(x.split(self.first[0].out_channels // 2, 1))
        for block in self.blocks:
            y = block(parts[-1])
            parts.append(parts[-1] + y if self.shortcut else y)
        return self.last(torch.cat(parts, 1))


class SPPF(nn.Module):
    def __init__(self, c: int) -> None:
        super().__init__()
        self.first, self.last = conv(c, c // 2), conv(2 * c, c)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.first(x)]
        for _ in range(3):
            parts.append(F.max_pool2d(parts[-1], 5, 1, 2))
        return self.last(torch.cat(parts, 1))


class Yolo(nn.Module):
    """Gives [1, 84, anchors] (centre, size, 80 scores) or, with `nms`, [detections, 6]."""

    def __init__(self, side: int = 640, nms: bool | Literal["masked"] = False) -> None:
        super().__init__()
        self.nms = nms
        self.p3 = nn.Sequential(
            conv(3, 16, 3, 2),
            conv(16, 32, 3, 2),
            C2f(32, 32, 1, True),
            conv(32, 64, 3, 2),
            C2f(64, 64, 2, True),
        )
        self.p4 = nn.Sequential(conv(64, 128, 3, 2), C2f(128, 128, 2, True))
        self.p5 = nn.Sequential(conv(128, 256, 3, 2), C2f(256, 256, 1, True), SPPF(256))
        self.up4, self.up3 = C2f(384, 128), C2f(192, 64)
        self.down3, self.out4 = conv(64, 64, 3, 2), C2f(192, 128)
        self.down4, self.out5 = conv(128, 128, 3, 2), C2f(384, 256)

        def heads(c: int) -> nn.ModuleList:
            return nn.ModuleList(
                nn.Sequential(conv(a, c, 3), conv(c, c, 3), nn.Conv2d(c, c, 1))
                for a in (64, 128, 256)
            )

        self.box, self.cls = heads(64), heads(80)
        for head in self.cls:
            nn.init.normal_(head[-1].bias, -2.2, 0.05)  # few anchors pass the threshold
        self.dfl = nn.Conv2d(16, 1, 1, bias=False)
        self.dfl.weight.data = torch.arange(16.0).view(1, 16, 1, 1)
        cells = [
            (x + 0.5, y + 0.5, s)
            for s in (8, 16, 32)
            for y in range(side // s)
            for x in range(side // s)
        ]
        self.register_buffer("cells", torch.tensor(cells).T.contiguous()[None])

    def forward(self, x: Tensor) -> Tensor:
        p3 = self.p3(x)
        p4 = self.p4(p3)
        p5 = self.p5(p4)
        n4 = self.up4(torch.cat([F.interpolate(p5, scale_factor=2.0), p4], 1))
        o3 = self.up3(torch.cat([F.interpolate(n4, scale_factor=2.0), p3], 1))
        o4 = self.out4(torch.cat([self.down3(o3), n4], 1))
        o5 = self.out5(torch.cat([self.down4(o4), p5], 1))
        n = len(x)
        levels = [
            torch.cat([b(o), c(o)], 1).view(n, 144, -1)
            for o, b, c in zip((o3, o4, o5), self.box, self.cls)
        ]
        box, cls = torch.cat(levels, 2).split((64, 80), 1)
        reach = self.dfl(box.view(n, 4, 16, -1).transpose(2, 1).softmax(1)).view(n, 4, -1)
        centre, stride = self.cells[:, :2], self.cells[:, 2:]
        low, high = centre - reach[:, :2], centre + reach[:, 2:]
        if not self.nms:
            box = torch.cat([(low + high) / 2, high - low], 1) * stride
            return torch.cat([box, cls.sigmoid()], 1)
        boxes = (torch.cat([low, high], 1) * stride)[0].T
        scores, labels = cls.sigmoid()[0].max(0)
        if self.nms == "masked":  # the usual Python: filter by a mask first
            mask = scores > 0.25
            boxes, scores, labels = boxes[mask], scores[mask], labels[mask]
        labels = labels.float()[:, None]
        keep = torchvision.ops.nms(boxes + labels * 4096, scores, 0.45)[:100]
        return torch.cat([boxes[keep], scores[keep, None], labels[keep]], 1)


class UNet(nn.Module):
    def __init__(self, widths: tuple[int, ...] = (16, 32, 64, 128)) -> None:
        super().__init__()

        def pair(a: int, b: int) -> nn.Module:
            return nn.Sequential(conv(a, b, 3, act=nn.ReLU), conv(b, b, 3, act=nn.ReLU))

        self.down = nn.ModuleList(pair(a, b) for a, b in zip((3, *widths), widths))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * c, c, 2, 2) for c in widths[-2::-1])
        self.up = nn.ModuleList(pair(2 * c, c) for c in widths[-2::-1])
        self.last = nn.Conv2d(widths[0], 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for block in self.down[:-1]:
            skips.append(block(x))
            x = F.max_pool2d(skips[-1], 2)
        x = self.down[-1](x)
        for grow, block in zip(self.grow, self.up):
            x = block(torch.cat([skips.pop(), grow(x)], 1))
        return self.last(x)


class Through(nn.Module):
    """Calls `how(net, x)`."""

    def __init__(self, net: nn.Module, how: Callable[[nn.Module, Tensor], Tensor]) -> None:
        super().__init__()
        self.net, self.how = net, how

    def forward(self, x: Tensor) -> Tensor:
        return self.how(self.net, x)


def ssdlite(whole: bool) -> nn.Module:
    net = torchvision.models.detection.ssdlite320_mobilenet_v3_large(
        weights=None, weights_backbone=None, num_classes=4 if whole else 91
    )
    raw = Through(net, lambda n, x: tuple(n.head(list(n.backbone(x).values())).values()))
    if not whole:
        return raw
    settle(raw, 320)
    return Through(net, lambda n, x: tuple(n([x[0]])[0].values())).eval()


def lraspp() -> nn.Module:
    net = torchvision.models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None)
    return Through(net, lambda n, x: n(x)["out"])


# Whisper.


def whisper() -> nn.Module:
    return WhisperForConditionalGeneration.from_pretrained(
        "openai/whisper-tiny", attn_implementation="eager"
    ).eval()


class WhisperStep(nn.Module):
    """One token. As in Optimum's exports, the cache comes in and goes out one position longer."""

    def __init__(self) -> None:
        super().__init__()
        self.d = whisper().model.decoder

    def forward(self, token: Tensor, *cache: Tensor) -> tuple[Tensor, ...]:
        def heads(x: Tensor) -> Tensor:
            return x.view(1, 1, 6, 64).transpose(1, 2)

        def attend(a: nn.Module, x: Tensor, k: Tensor, v: Tensor) -> Tensor:
            weights = (heads(a.q_proj(x) * 0.125) @ k.transpose(2, 3)).softmax(-1)
            return a.out_proj((weights @ v).transpose(1, 2).reshape(1, 1, 384))

        past, present = cache[0].shape[2], list[Tensor]()
        x = self.d.embed_tokens(token) + self.d.embed_positions.weight[past : past + 1]
        for i, layer in enumerate(self.d.layers):
            k, v, cross_k, cross_v = cache[4 * i : 4 * i + 4]
            h = layer.self_attn_layer_norm(x)
            k = torch.cat([k, heads(layer.self_attn.k_proj(h))], 2)
            v = torch.cat([v, heads(layer.self_attn.v_proj(h))], 2)
            present += [k, v]
            x = x + attend(layer.self_attn, h, k, v)
            x = x + attend(layer.encoder_attn, layer.encoder_attn_layer_norm(x), cross_k, cross_v)
            x = x + layer.fc2(F.gelu(layer.fc1(layer.final_layer_norm(x))))
        return self.d.layer_norm(x) @ self.d.embed_tokens.weight.T, *present
