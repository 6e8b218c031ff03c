"""Each script times one job beside its peers. `run.py` gathers them."""
