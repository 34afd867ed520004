"""Train a small convolutional network on 8 x 8 handwritten digits.

The images are scikit-learn's copy of the UCI Optical Recognition of Handwritten Digits data (E. Alpaydin and
C. Kaynak, 1998, CC BY 4.0).
"""

import numpy as np
from sklearn.datasets import load_digits

import s2sad
from s2sad import nn

EPOCHS, BATCH, RATE, MOMENTUM = 30, 32, 0.05, 0.9


def logits_of(params, images):
    h = np.maximum(nn.conv2d(images, params["first"], padding=1) + params["first_bias"], 0)
    h = np.maximum(nn.conv2d(h, params["second"], stride=2, padding=1) + params["second_bias"], 0)
    return h.reshape(len(h), -1) @ params["dense"] + params["dense_bias"]


@s2sad.value_and_grad(strict=True)
def loss(params, images, labels):
    logits = logits_of(params, images)
    logits = logits - np.max(logits, axis=1, keepdims=True)
    return np.mean(np.log(np.sum(np.exp(logits), axis=1)) - logits[np.arange(len(labels)), labels])


def initial_parameters(rng):
    def weights(inputs, *shape):
        return rng.standard_normal(shape, np.float32) * (2 / inputs) ** 0.5

    return {
        "first": weights(9, 16, 1, 3, 3),
        "first_bias": np.zeros((16, 1, 1), np.float32),
        "second": weights(144, 32, 16, 3, 3),
        "second_bias": np.zeros((32, 1, 1), np.float32),
        "dense": weights(512, 512, 10),
        "dense_bias": np.zeros(10, np.float32),
    }


def main():
    rng, digits = np.random.default_rng(0), load_digits()
    images, labels = (digits.images[:, None] / 16).astype(np.float32), digits.target
    held_out, training = np.split(rng.permutation(len(labels)), [len(labels) // 4])
    params = initial_parameters(rng)
    velocity = dict.fromkeys(params, 0.0)
    for epoch in range(EPOCHS):
        for batch in np.array_split(rng.permutation(training), len(training) // BATCH):
            value, gradient = loss(params, images[batch], labels[batch])
            for name in params:
                velocity[name] = MOMENTUM * velocity[name] - RATE * (1 - epoch / EPOCHS) * gradient[name]
                params[name] += velocity[name]
        print(f"epoch {epoch + 1:2}: loss {value:.4f}")
    right = np.argmax(logits_of(params, images[held_out]), axis=1) == labels[held_out]
    print(f"accuracy on {len(held_out)} held-out images: {100 * np.mean(right):.1f}%")


if __name__ == "__main__":
    main()
