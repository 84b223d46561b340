"""Training the networks with torch, which only `train --full` needs."""
