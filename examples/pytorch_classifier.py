"""Learns whether generated points lie inside a circle."""

import os

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
print("PyTorch", torch.__version__, f"built for CUDA {torch.version.cuda}" if torch.version.cuda else "built for CPUs", "on", device)

torch.manual_seed(0)
points = torch.rand(5000, 2, device=device) * 2 - 1
inside = (points.square().sum(dim=1, keepdim=True) < 0.6).float()

model = torch.nn.Sequential(torch.nn.Linear(2, 32), torch.nn.ReLU(), torch.nn.Linear(32, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
for step in range(300):
    loss = torch.nn.functional.binary_cross_entropy_with_logits(model(points[:4000]), inside[:4000])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

print(f"accuracy {((model(points[4000:]) > 0) == inside[4000:]).float().mean():.3f}")
torch.save(model.state_dict(), os.path.join(os.environ["GSUB_OUT"], "weights.pt"))
