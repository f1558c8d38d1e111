"""Small files of each type."""

import random
import struct
import zlib
from io import BytesIO

from PIL import Image

ZIP = b"PK\x05\x06" + bytes(18)


def saved(image, format, **options):
    image.save(file := BytesIO(), format, **options)
    return file.getvalue()


def noise(width, height, seed=0):
    return Image.frombytes("RGB", (width, height), random.Random(seed).randbytes(3 * width * height))


def pdf(*pages, trailer=""):
    """Each page has one line of text, or none."""
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for text in pages:
        drawn = f"BT /F 12 Tf 20 700 Td ({text}) Tj ET"
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]{font}/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream")
    body, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    end = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + index + end).encode()


JPEG, GIF, WEBP = (saved(noise(8, 8), format) for format in ("JPEG", "GIF", "WEBP"))
PDF = pdf("Invoice 7")


def png(red=0, green=0, blue=0, *, side=8):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress((b"\x00" + bytes([red, green, blue]) * side) * side)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND")
