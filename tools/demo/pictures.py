"""Draw what was found for each pixel."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tools.demo.geometry import Array

_BACKGROUND = (22, 24, 29)
_MARGIN, _CAPTION = 12, 34

# From flat to rough, and the root-mean-square residuals, in pixels, at its two ends.
_RAMP = np.array([(24, 44, 96), (28, 116, 160), (96, 190, 168), (246, 222, 120), (240, 96, 60)])
_FLAT, _ROUGH = 0.003, 0.3


def save(
    folder: Path, photo: Array, mask: Array, normals: Array, planes: Array, roughness: Array
) -> list[Path]:
    """Write the normal map alone, and a sheet of four captioned panels."""
    normal_map = _scatter(mask, 127.5 * (1 + normals * (1, -1, -1)))
    sheet = _sheet(
        {
            "Left photograph (Middlebury 2014 stereo data set)": Image.fromarray(photo),
            "eigh: surface normals (red right, green up, blue near)": normal_map,
            "lstsq: the fitted planes, under new lights": _scatter(mask, _lit(planes)),
            f"lstsq: residual, {_FLAT} px (blue) to {_ROUGH} px (red)": _scatter(
                mask, _ramp(roughness)
            ),
        }
    )
    paths = [folder / "normals.png", folder / "overview.png"]
    normal_map.save(paths[0])
    sheet.save(paths[1])
    return paths


def _scatter(mask: Array, colours: Array) -> Image.Image:
    pixels = np.full((*mask.shape, 3), _BACKGROUND, np.uint8)
    pixels[mask] = np.clip(np.rint(np.nan_to_num(colours)), 0, 255)
    return Image.fromarray(pixels)


def _lit(normals: Array) -> Array:
    """Matt clay under a warm lamp at the upper left and a cool one at the right."""
    towards = np.array([(-0.6, -0.55, -0.58), (0.85, 0.1, -0.5)])
    lamps = np.array([(0.92, 0.76, 0.58), (0.1, 0.17, 0.3)])
    light: Array = 0.02 + np.maximum(normals @ towards.T, 0) ** 1.5 @ lamps
    return 255 * light ** (1 / 1.8)


def _ramp(roughness: Array) -> Array:
    position = np.log(np.clip(roughness, _FLAT, _ROUGH) / _FLAT) / np.log(_ROUGH / _FLAT)
    stops = np.linspace(0, 1, len(_RAMP))
    return np.stack([np.interp(position, stops, channel) for channel in _RAMP.T], axis=-1)


def _sheet(panels: dict[str, Image.Image]) -> Image.Image:
    width, height = next(iter(panels.values())).size
    across, down = width + _MARGIN, height + _CAPTION
    sheet = Image.new("RGB", (2 * across + _MARGIN, 2 * down + _MARGIN), _BACKGROUND)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(18)
    for index, (caption, panel) in enumerate(panels.items()):
        left, top = _MARGIN + index % 2 * across, index // 2 * down
        draw.text((left, top + 8), caption, fill=(225, 228, 235), font=font)
        sheet.paste(panel, (left, top + _CAPTION))
    return sheet
