"""Seeded models of several families, each with the tensors where a fault can be planted."""

import numpy as np
from ort_corpus import models


def mobile(seed, blocks, width, size):
    """Inverted residuals with depthwise convolutions and squeeze-and-excite gates."""
    net = models.Net(seed)
    x = net.conv(net.input("image", [1, 3, *size]), "stem", 3, width)
    for i in range(1, blocks + 1):
        wide = 2 * width
        y = net.conv(net.conv(x, f"m{i}_expand", width, wide, k=1), f"m{i}_depth", wide, wide, group=wide)
        gate = net.conv(net.op("GlobalAveragePool", [y], f"m{i}_squeeze"), f"m{i}_excite", wide, wide, k=1, relu=False)
        y = net.op("Mul", [y, net.op("Sigmoid", [gate], f"m{i}_gate")], f"m{i}_gated")
        x = net.add(x, net.conv(y, f"m{i}_project", wide, width, k=1, relu=False), f"m{i}_add")
    return net.model(net.classifier(x, width))


def pooled(seed, stages, width, size):
    """Convolutions and max pools, then two dense layers."""
    net = models.Net(seed)
    x, channels, (h, w) = net.input("image", [1, 3, *size]), 3, size
    for i in range(1, stages + 1):
        x = net.conv(net.conv(x, f"s{i}_a", channels, width * i), f"s{i}_b", width * i, width * i)
        x, channels, h, w = (
            net.op("MaxPool", [x], f"s{i}_max", kernel_shape=[2, 2], strides=[2, 2]),
            width * i,
            h // 2,
            w // 2,
        )
    x = net.dense(net.reshape(x, "flat", [1, channels * h * w]), "hidden", channels * h * w, 48)
    return net.model(net.dense(x, "logits", 48, 16, relu=False))


def unet(seed, width, size):
    net = models.Net(seed)
    top = net.conv(net.conv(net.input("image", [1, 3, *size]), "enc1", 3, width), "enc2", width, width)
    low = net.conv(net.conv(top, "down", width, 2 * width, stride=2), "mid", 2 * width, 2 * width)
    up = net.op(
        "Resize",
        [net.conv(low, "narrow", 2 * width, width, k=1), "", net.constant("by", [1, 1, 2, 2])],
        "up",
        mode="nearest",
        coordinate_transformation_mode="asymmetric",
        nearest_mode="floor",
    )
    x = net.conv(net.op("Concat", [top, up], "join", axis=1), "dec1", 2 * width, width)
    return net.model(net.op("Sigmoid", [net.conv(x, "head", width, 4, k=1, relu=False)], "mask"))


def gated(seed, blocks, width, rows):
    """The feed-forward half of a language model."""
    net = models.Net(seed)
    x = net.input("tokens", [1, rows, width])
    for i in range(1, blocks + 1):
        normed = net.norm(x, f"g{i}_norm", width)
        gate = net.op("Sigmoid", [net.matmul(normed, f"g{i}_key", width, 2 * width)], f"g{i}_gate")
        y = net.op("Mul", [gate, net.matmul(normed, f"g{i}_up", width, 2 * width)], f"g{i}_mul")
        x = net.add(x, net.matmul(y, f"g{i}_down", 2 * width, width), f"g{i}_add")
    return net.model(net.op("Softmax", [net.matmul(x, "scores", width, 12)], "probabilities", axis=-1))


def smooth(seed, depth, width, rows):
    net = models.Net(seed)
    x = net.input("features", [rows, width])
    for i in range(1, depth + 1):
        x = net.op(("Tanh", "Gelu", "LeakyRelu")[i % 3], [net.dense(x, f"fc{i}", width, width, relu=False)], f"act{i}")
    return net.model(net.dense(x, "logits", width, 10, relu=False))


def draw(rng: np.random.Generator, seed):
    """One model of a random family and size, with the family's name."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    size = pick((8, 8), (8, 12), (12, 16), (16, 16))
    families = {
        "cnn": lambda: models.plain_cnn(seed, depth=pick(3, 5, 8, 12, 18), width=pick(6, 8, 12, 16), size=size),
        "residual": lambda: models.residual_cnn(seed, blocks=pick(1, 2, 4), width=pick(6, 8, 12), size=size),
        "mlp": lambda: models.mlp(seed, depth=pick(3, 6, 10), width=pick(32, 64, 96), rows=pick(1, 4, 8, 16)),
        "transformer": lambda: models.transformer(
            seed, blocks=pick(1, 2, 3), tokens=pick(8, 12, 24), width=pick(16, 32, 48), heads=pick(2, 4)
        ),
        "mobile": lambda: mobile(seed, pick(1, 2, 3), pick(8, 12), size),
        "pooled": lambda: pooled(seed, pick(1, 2), pick(6, 8), size),
        "unet": lambda: unet(seed, pick(6, 8), size),
        "gated": lambda: gated(seed, pick(1, 2, 3), pick(24, 32), pick(6, 16)),
        "smooth": lambda: smooth(seed, pick(3, 6), pick(32, 48), pick(4, 12)),
    }
    family = pick(*families, "cnn", "residual", "transformer")
    return family, families[family]()
