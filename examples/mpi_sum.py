import os

from mpi4py import MPI

world = MPI.COMM_WORLD
total = world.allreduce(world.rank + 1)
places = world.gather((MPI.Get_processor_name(), os.path.isdir("/.singularity.d")))
if world.rank == 0:
    nodes, contained = {node for node, _ in places}, sum(inside for _, inside in places)
    print(f"sum {total} from {world.size} ranks on {len(nodes)} nodes, {contained} in containers")
