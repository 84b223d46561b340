"""Making models. Only `networks`, `fit`, `stages`, `export` and `full` import torch."""
