"""An image as a model gets it: upright, without its metadata, and no larger than providers take."""

from contextlib import suppress
from io import BytesIO

from PIL import ExifTags, Image, ImageOps

from apps.conversations.reading.prepared import Prepared, Unreadable
from formation.limits import IMAGE_PIXELS

DAMAGED = "The image is damaged or incomplete. Save it again as a PNG or a JPEG."

# A phone's JPEG with a depth map or a second exposure is an MPO.
_TYPES = {
    "PNG": "image/png",
    "JPEG": "image/jpeg",
    "MPO": "image/jpeg",
    "WEBP": "image/webp",
    "GIF": "image/gif",
}
# Claude takes 5 MB in base64 and 8,000 pixels a side, and Groq 33 megapixels.
_MOST_BYTES = 3_750_000
_MOST_SIDE = 8000
_MOST_PIXELS = 32_000_000
# Providers scale down to about this themselves. A long screenshot keeps enough width to be read.
_LONG_SIDE = 2000
_SHORT_SIDE = 1000
_STRIP_ROWS = 256
# These say how to draw it, and nothing of who made it or where.
_NOT_METADATA = frozenset(
    {
        "jfif",
        "jfif_version",
        "jfif_unit",
        "jfif_density",
        "adobe",
        "adobe_transform",
        "progressive",
        "progression",
    }
    | {"dpi", "aspect", "gamma", "srgb", "chromaticity", "icc_profile", "transparency", "interlace"}
    | {"version", "background", "duration", "loop", "timestamp", "extension"}
)

Image.MAX_IMAGE_PIXELS = None


def read(data: bytes) -> Prepared:
    image = Image.open(BytesIO(data), formats=("PNG", "JPEG", "WEBP", "GIF"))
    media_type, size = _TYPES[str(image.format)], image.size
    if size[0] * size[1] > IMAGE_PIXELS:
        raise Unreadable(f"The image has over {IMAGE_PIXELS // 10**6} megapixels. Send a smaller one.")
    scale = min(1, max(_LONG_SIDE / max(size), _SHORT_SIDE / min(size)), _MOST_SIDE / max(size))
    target = max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
    is_animated = getattr(image, "is_animated", False)
    image.draft(None, target)
    # Metadata may follow the pixels.
    image.load()
    fits = len(data) <= _MOST_BYTES and max(size) <= _MOST_SIDE and size[0] * size[1] <= _MOST_PIXELS
    if fits and not is_animated and image.mode != "CMYK" and not _has_metadata(image):
        return Prepared(media_type)
    shown, shown_type = _saved(
        _upright(_resized(image, target), like=image), lossless=media_type != "image/jpeg"
    )
    return Prepared(media_type, shown=shown, shown_type=shown_type)


def _has_metadata(image: Image.Image) -> bool:
    segments = {name for name, _ in getattr(image, "applist", ())}
    return bool(image.info.keys() - _NOT_METADATA or segments - {"APP0", "APP2", "APP14"})


def _resized(image: Image.Image, target: tuple[int, int]) -> Image.Image:
    """It is first reduced a strip at a time, as there may be no room for a second copy of the whole."""
    mode = "RGBA" if image.has_transparency_data else "RGB"
    factor = max(min(image.width // target[0], image.height // target[1]), 1)
    reduced = Image.new(mode, (-(-image.width // factor), -(-image.height // factor)))
    for top in range(0, image.height, rows := _STRIP_ROWS * factor):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        if strip.mode == "I;16":
            strip = strip.point(lambda level: level / 256)
        reduced.paste(strip.convert(mode).reduce(factor), (0, top // factor))
    return reduced.resize(target, Image.Resampling.LANCZOS)


def _upright(bare: Image.Image, *, like: Image.Image) -> Image.Image:
    # Viewers show an image whose EXIF is broken as it is.
    with suppress(SyntaxError, ValueError, KeyError, TypeError, OSError):
        bare.getexif()[ExifTags.Base.Orientation] = like.getexif()[ExifTags.Base.Orientation]
    return ImageOps.exif_transpose(bare)


def _saved(image: Image.Image, *, lossless: bool) -> tuple[bytes, str]:
    if lossless:
        image.save(output := BytesIO(), "PNG", compress_level=3)
        if output.tell() <= _MOST_BYTES:
            return output.getvalue(), "image/png"
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    for quality in (85, 60, 30):
        image.save(output := BytesIO(), "JPEG", quality=quality)
        if output.tell() <= _MOST_BYTES:
            break
    return output.getvalue(), "image/jpeg"
