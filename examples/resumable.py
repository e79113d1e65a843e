"""Fits a line by gradient descent. Usage: resumable.py STATE_FILE SECONDS_PER_STEP"""
import json
import os
import signal
import sys
import time

path, pause = sys.argv[1], float(sys.argv[2])
warned = []
signal.signal(signal.SIGUSR1, lambda *_: warned.append(True))

step, weight = json.load(open(path)) if os.path.exists(path) else (0, 0.0)
while step < 75 and not warned:
    x = step % 7 - 3
    weight -= 0.01 * x * (weight * x - 2.5 * x)
    step += 1
    time.sleep(pause)

with open(path + ".new", "w") as file:
    json.dump([step, weight], file)
os.replace(path + ".new", path)
print(f"saved at step {step}" if step < 75 else f"weight {weight!r}")
