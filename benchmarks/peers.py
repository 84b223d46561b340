"""What fishcount is timed against. Each runs as a whole command, as fishcount does.

python benchmarks/peers.py decode VIDEO | yolo ONNX FRAMES | export ONNX HEIGHT WIDTH
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def decode(video: str) -> None:
    """Decode every frame on all cores, and do nothing with them."""
    import av

    with av.open(video) as file:
        file.streams.video[0].codec_context.thread_type = "AUTO"
        for _ in file.decode(video=0):
            pass


def yolo(network: str, frames: str) -> None:
    """YOLO26n's bare network on a blank frame, one copy a core: no decoding, scaling or tracking."""
    import numpy as np
    import onnxruntime

    def run(count: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(network, options)
        [picture] = session.get_inputs()
        feed = {picture.name: np.full(picture.shape, 0.5, np.float32)}
        for _ in range(count):
            session.run(None, feed)

    cores = os.cpu_count() or 1
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(run, [int(frames) // cores] * cores))


def export(network: str, height: str, width: str) -> None:
    """With untrained weights, which take as long as trained ones."""
    from ultralytics import YOLO

    os.chdir(Path(network).parent)
    Path(YOLO("yolo26n.yaml").export(format="onnx", imgsz=(int(height), int(width)), simplify=False)).replace(network)


if __name__ == "__main__":
    {"decode": decode, "yolo": yolo, "export": export}[sys.argv[1]](*sys.argv[2:])
