import os

import torch
import torch.distributed as dist

# gloo's threads can abort Python as it exits, unless nothing holds the process group when it is
# destroyed. This module would, if PyTorch imported it later; so would a global model.
import torch.distributed.nn


def train(device):
    torch.manual_seed(dist.get_rank())  # each rank has data of its own
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1).to(device))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(50):
        x = torch.randn(32, 4, device=device)
        loss = (model(x) - x.sum(1, keepdim=True)).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    weights = model.module.weight.detach()
    everyone = [torch.empty_like(weights) for _ in range(dist.get_world_size())]
    dist.all_gather(everyone, weights)
    if dist.get_rank() == 0:
        equal = all(torch.equal(weights, other) for other in everyone)
        print(f"loss {loss.item():.4f}; weights {'equal' if equal else 'differ'} on {len(everyone)} ranks")


gpu = torch.cuda.is_available()
dist.init_process_group("nccl" if gpu else "gloo")
train(torch.device("cuda", int(os.environ["LOCAL_RANK"])) if gpu else torch.device("cpu"))
dist.destroy_process_group()
