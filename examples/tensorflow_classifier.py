"""Learns whether generated points lie inside a circle."""

import os

import numpy as np
import tensorflow as tf

print("TensorFlow", tf.__version__, "built for CUDA" if tf.test.is_built_with_cuda() else "built for CPUs")
print("GPUs:", tf.config.list_physical_devices("GPU") or "none, so this trains on the CPU")

tf.random.set_seed(0)
points = np.random.default_rng(0).uniform(-1, 1, (5000, 2)).astype("float32")
inside = (np.square(points).sum(axis=1) < 0.6).astype("float32")

model = tf.keras.Sequential([tf.keras.layers.Dense(32, activation="relu"), tf.keras.layers.Dense(1, activation="sigmoid")])
model.compile(tf.keras.optimizers.Adam(0.02), "binary_crossentropy", ["accuracy"])
model.fit(points[:4000], inside[:4000], epochs=5, verbose=2)
print(f"accuracy {model.evaluate(points[4000:], inside[4000:], verbose=0)[1]:.3f}")
model.save_weights(os.path.join(os.environ["GSUB_OUT"], "weights"))
