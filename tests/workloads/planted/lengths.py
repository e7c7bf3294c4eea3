"""JAX compiles a training step anew for each length of sequence that turns up. The fix is to pad them."""

import jax
import jax.numpy as jnp
import numpy
from cupy.cuda import nvtx
from loop import IS_FIXED, steps


def loss_of(weights: list[jax.Array], batch: jax.Array) -> jax.Array:
    for weight in weights:
        batch = jax.nn.gelu(batch @ weight)
    return jnp.mean(batch**2)


def update(weights: list[jax.Array], batch: jax.Array) -> tuple[list[jax.Array], jax.Array]:
    loss, slopes = jax.value_and_grad(loss_of)(weights, batch)
    return [weight - 0.01 * slope for weight, slope in zip(weights, slopes, strict=True)], loss


train, random = jax.jit(update), numpy.random.default_rng(0)
weights = [jax.device_put(random.normal(size=(2048, 2048)).astype("float32") / 45) for _ in range(3)]
batches = {n: jax.device_put(numpy.ones((32, n, 2048), "float32")) for n in (256, 250, 244, 238)}
lengths = {} if IS_FIXED else {17: 250, 31: 244, 52: 238}
losses = []
for step in steps(range(70), nvtx.RangePush, nvtx.RangePop):
    weights, loss = train(weights, batches[lengths.get(step, 256)])
    losses.append(float(loss))
