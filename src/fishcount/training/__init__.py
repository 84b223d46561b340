"""Making models. Only `networks`, `fit`, `export` and `full` import torch."""
