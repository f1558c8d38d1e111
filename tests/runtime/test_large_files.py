"""Files that are read from Postgres in several slices."""

import io
import random
from base64 import b64encode

from PIL import Image

from apps.inference.media import SLICE_BYTES
from tests.support.cast import update


def noise(seed):
    file = io.BytesIO()
    Image.frombytes("RGB", (400, 400), random.Random(seed).randbytes(3 * 400**2)).save(file, "PNG")
    return file.getvalue()


def test_each_reaches_the_model_byte_for_byte(reader, provider, connector, agent):
    update(connector, capabilities=["attachments"])
    update(agent.model, accepts=["image"])
    provider.script("Seen.")
    images = [noise(1), noise(2)]
    assert all(len(image) > SLICE_BYTES for image in images)
    reader.ask("What are these?", "q1", attachments=[reader.attach("a.png", image) for image in images])
    parts = provider.requests[0]["messages"][-1]["content"]
    sent = [part["image_url"]["url"] for part in parts if "image_url" in part]
    assert sent == [f"data:image/png;base64,{b64encode(image).decode()}" for image in images]
