"""Training steps of a small JAX transformer whose parts have named scopes."""

import jax
from jax import Array
from jax import numpy as jnp

WIDTH, LAYERS, STEPS = 1024, 3, 60
Layer = dict[str, Array]


def normed(x: Array) -> Array:
    return x * jax.lax.rsqrt(jnp.mean(x * x, axis=-1, keepdims=True) + 1e-6)


def block(weights: Layer, x: Array) -> Array:
    with jax.named_scope("attention"):
        query, key, value = jnp.split(normed(x) @ weights["mix"], 3, axis=-1)
        scores = jax.nn.softmax(query @ key.swapaxes(1, 2) / 32)
        x = x + scores @ value
    with jax.named_scope("mlp"):
        return x + jax.nn.gelu(normed(x) @ weights["up"]) @ weights["down"]


def loss(layers: list[Layer], x: Array) -> Array:
    for number, weights in enumerate(layers):
        with jax.named_scope(f"layer{number}"):
            x = block(weights, x)
    with jax.named_scope("loss"):
        return jnp.mean(x * x)


def train(layers: list[Layer], x: Array) -> list[Layer]:
    slopes = jax.grad(loss)(layers, x)
    with jax.named_scope("update"):
        updated: list[Layer] = jax.tree.map(lambda weight, slope: weight - 1e-3 * slope, layers, slopes)
    return updated


seed = jax.random.key(0)
shapes = {"mix": (WIDTH, 3 * WIDTH), "up": (WIDTH, 4 * WIDTH), "down": (4 * WIDTH, WIDTH)}
first = {name: 0.02 * jax.random.normal(seed, shape, jnp.bfloat16) for name, shape in shapes.items()}
model, batch = [first] * LAYERS, jax.random.normal(seed, (8, 512, WIDTH), jnp.bfloat16)
assert jax.default_backend() == "gpu"
step = jax.jit(train)
for _ in range(STEPS):
    model = jax.block_until_ready(step(model, batch))
