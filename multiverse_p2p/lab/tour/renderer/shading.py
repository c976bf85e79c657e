"""The colour of every surface that a white box shows."""

import math
from typing import NamedTuple

import numpy as np

from ....system.fixed import ONE, Array, Floats
from ....system.jit import loose_kernel
from ....worlds.tour.camera import ABOVE_MM, FOCAL_PX, HORIZON_ROW, WIDTH, Camera
from ....worlds.tour.raster import AT_ONE_MM, FARTHEST, NUMBER_MASK
from ....worlds.tour.scene.backdrop import SUN_HEIGHT
from ....worlds.tour.scene.kinds import Kind
from ....worlds.tour.scene.mesh import NORMAL_BITS
from ....worlds.tour.white_box import Traffic, WhiteBox
from . import materials
from .light import SUN_AZIMUTH, Light, towards_sun

COLOUR, GLARE, PUDDLE, DEPTH = slice(0, 3), slice(3, 6), 6, 7  # channels of a shaded picture
_EYE_M = ABOVE_MM / 1000
_LAMP_RADIUS_M = 15.0
_BEAM_M = 44.0
_HEADLIGHT = (1.25, 1.17, 0.95)
_STREET_LIGHT = (0.85, 0.66, 0.36)
_TAIL_LIGHT = (1.0, 0.06, 0.03)
_SURFACE = np.dtype(
    [
        ("albedo", "f4", 3),
        ("by_sun", "f4", 3),
        ("by_sky", "f4", 3),
        ("emission", "f4", 3),
        ("normal", "f4", 3),  # right, up and ahead of the camera
        ("bloom", "f4"),
        ("gloss", "f4"),
        ("puddling", "f4"),
        ("clearness", "f4"),
        ("is_ground", "?"),
    ],
    align=True,
)


class _Lamps(NamedTuple):
    """In metres, right and ahead of the camera."""

    cars: Floats  # (cars, 5): position, direction and the strength of the tail lights
    posts: Floats  # (posts, 2)


def to_camera(camera: Camera, east: Array, north: Array) -> tuple[Floats, Floats]:
    """A direction as (right, ahead)."""
    cos, sin = camera.cos / ONE, camera.sin / ONE
    return east * sin - north * cos, east * cos + north * sin


def _surfaces(box: WhiteBox, light: Light) -> Array:
    kinds = box.faces["kind"]
    normals = np.stack([box.faces[axis] for axis in ("normal_x", "normal_y", "normal_z")], 1) / 2**NORMAL_BITS
    surfaces = np.zeros(len(kinds), _SURFACE)
    is_ground = (kinds >= Kind.GRASS_A) & (kinds <= Kind.VERGE)
    albedo = materials.ALBEDO[kinds] * np.where(is_ground, 1 - 0.25 * light.wet, 1)[:, None]
    sunward = np.clip((normals @ towards_sun(light) + 0.12) / 1.12, 0, 1)[:, None] ** 0.8
    upward = normals[:, 2:] / 2 + 0.5
    is_cloud = (kinds == Kind.CLOUD) | (kinds == Kind.CLOUD_BASE)
    sunward[is_cloud] = 1
    upward[is_cloud] = 1
    surfaces["albedo"] = albedo
    surfaces["by_sun"] = albedo * light.sun * sunward
    surfaces["by_sky"] = albedo * (light.from_above * upward + light.from_below * (1 - upward))
    emission = materials.EMISSION * light.lamps
    emission[Kind.TAIL_LIGHT_BRAKING] = materials.BRAKE_LIGHT
    emission[Kind.SUN] = light.disc
    emission[Kind.STAR] = light.stars
    surfaces["emission"] = emission[kinds]
    right, ahead = to_camera(box.camera, normals[:, 0], normals[:, 1])
    surfaces["normal"] = np.stack([right, normals[:, 2], ahead], 1)
    surfaces["bloom"] = materials.BLOOM[kinds] * (0.25 + 0.75 * light.lamps)
    surfaces["gloss"] = materials.GLOSS[kinds]
    surfaces["puddling"] = materials.PUDDLING[kinds] * light.wet
    surfaces["clearness"] = materials.CLEARNESS[kinds] * light.backdrop
    surfaces["is_ground"] = is_ground
    return surfaces


def _lamps(traffic: Traffic, camera: Camera) -> _Lamps:
    cars = traffic.cars
    position = to_camera(camera, (cars["x"] - camera.x) / 1000, (cars["y"] - camera.y) / 1000)
    direction = to_camera(camera, cars["cos"] / ONE, cars["sin"] / ONE)
    posts = np.stack(to_camera(camera, *((traffic.scene.lamps - (camera.x, camera.y)) / 1000).T), 1)
    in_view = (posts[:, 1] < 170) & (abs(posts[:, 0]) < 0.75 * posts[:, 1] + 1.3 * _LAMP_RADIUS_M)
    return _Lamps(np.stack([*position, *direction, np.where(cars["brake"], 1.3, 0.45)], 1), posts[in_view])


@loose_kernel
def _lamplight(right: float, ahead: float, height: float, cars: Floats, posts: Floats) -> tuple[float, float, float]:
    """How brightly headlights, tail lights and street lamps shine on a point."""
    beam = 0.0
    tail = 0.0
    for car in range(len(cars)):
        along = (right - cars[car, 0]) * cars[car, 2] + (ahead - cars[car, 1]) * cars[car, 3]
        aside = (right - cars[car, 0]) * cars[car, 3] - (ahead - cars[car, 1]) * cars[car, 2]
        if 2 < along < _BEAM_M:
            across = max(1 - (aside / (0.9 + 0.38 * along)) ** 2, 0)
            beam = max(beam, across**2 * min((along - 2) / 3, 1) * (1 - along / _BEAM_M) ** 2 * 1.5)
        elif -6 < along < -2:
            tail += (
                cars[car, 4] * max(1 - ((along + 3) / 2.4) ** 2 - (aside / 1.9) ** 2, 0) ** 2 * min(-2 * (along + 2), 1)
            )
    street = 0.0
    for post in range(len(posts)):
        square = (right - posts[post, 0]) ** 2 + (ahead - posts[post, 1]) ** 2
        street = max(street, 1 - square / _LAMP_RADIUS_M**2)
    low = max(1 - height / 6, 0)
    return beam * low, tail * max(1 - height * 3, 0), street**2 * low


@loose_kernel
def _shade(
    keys: Array, surfaces: Array, ground: Array, lamps: _Lamps, light: Light, sun: Floats, disc: Floats, flip: int
) -> Array:
    """A pixel has 2 x 2 keys, and each face among them is shaded once. `flip` is -1 for the mirror."""
    rows, columns = keys.shape[0] // 2, keys.shape[1] // 2
    scale = columns // WIDTH
    picture = np.zeros((rows, columns, 8), np.float32)
    cars, posts = lamps
    zenith, horizon, aura, sunlight = light.zenith, light.horizon, light.aura, light.sun
    for row in range(0 if flip > 0 else HORIZON_ROW * scale, rows):
        for column in range(columns):
            ray_right = ((column + 0.5) / scale - WIDTH / 2) / FOCAL_PX
            ray_up = flip * (HORIZON_ROW - (row + 0.5) / scale) / FOCAL_PX
            length = math.sqrt(1 + ray_right**2 + ray_up**2)
            elevation = 1 - (1 - min(max(ray_up * 2.3, 0), 1)) ** 2
            near_sun = max((ray_right * disc[0] + ray_up * disc[1] + disc[2]) / length, 0) ** 8
            for sample in range(4):
                key = keys[2 * row + sample // 2, 2 * column + sample % 2]
                share = 0.0
                for other in range(4):
                    if (keys[2 * row + other // 2, 2 * column + other % 2] ^ key) & NUMBER_MASK == 0:
                        share += 0.25 if other >= sample else -1
                if share <= 0:
                    continue
                surface = surfaces[key & NUMBER_MASK]
                if key < FARTHEST:
                    for channel in range(3):
                        sky = horizon[channel] + (zenith[channel] - horizon[channel]) * elevation
                        sky += aura[channel] * near_sun
                        lit = surface.by_sun[channel] + surface.by_sky[channel]
                        colour = sky + (lit - sky) * surface.clearness + surface.emission[channel]
                        picture[row, column, channel] += share * colour
                    picture[row, column, DEPTH] += share * 1000
                    continue

                depth = AT_ONE_MM / 1000 / key
                height = max(flip * _EYE_M + ray_up * depth, 0)
                if surface.is_ground:
                    height = 0.0
                    from_sun = ground[row, column, 0]
                    from_sky = ground[row, column, 1]
                else:
                    from_sun = 1.0
                    from_sky = 0.62 + 0.26 * min(height / 0.9, 1) + 0.2 * min(height / 7, 1)
                beam = tail = street = 0.0
                if light.lamps > 0:
                    beam, tail, street = _lamplight(ray_right * depth, depth, height, cars, posts)
                fresnel = highlight = mirrored = 0.0
                if surface.gloss > 0:
                    normal = surface.normal
                    facing = -(normal[0] * ray_right + normal[1] * ray_up + normal[2]) / length
                    bounce_up = ray_up / length + 2 * facing * normal[1]
                    to_sun = (ray_right * sun[0] + ray_up * sun[1] + sun[2]) / length
                    to_sun += 2 * facing * (normal[0] * sun[0] + normal[1] * sun[1] + normal[2] * sun[2])
                    highlight = surface.gloss * max(to_sun, 0) ** 10
                    fresnel = (
                        surface.gloss
                        * (0.14 + 0.6 * (1 - min(abs(facing), 1)) ** 3)
                        * min(max(1 + 3 * bounce_up, 0), 1)
                    )
                    mirrored = min(max(bounce_up * 1.5, 0), 1)
                clear = math.exp(-max(depth - 5, 0) / light.visibility_m)
                shine = light.lamps**2
                for channel in range(3):
                    lamplight = (
                        beam * _HEADLIGHT[channel] + tail * _TAIL_LIGHT[channel] + street * _STREET_LIGHT[channel]
                    )
                    colour = surface.by_sun[channel] * from_sun + surface.by_sky[channel] * from_sky
                    colour += surface.albedo[channel] * lamplight * shine * min(from_sky * 1.2, 1)
                    sky = horizon[channel] + (zenith[channel] - horizon[channel]) * mirrored
                    colour += (sky - colour) * fresnel + highlight * sunlight[channel] + surface.emission[channel]
                    haze = horizon[channel] + aura[channel] * near_sun
                    picture[row, column, channel] += share * (haze + (colour - haze) * clear)
                    picture[row, column, 3 + channel] += (
                        share * surface.emission[channel] * surface.bloom * math.sqrt(clear)
                    )
                picture[row, column, PUDDLE] += (
                    share * surface.puddling * (0.3 + 0.5 * min(max(1 + 2 * ray_up, 0), 1) ** 2)
                )
                picture[row, column, DEPTH] += share * depth
    return picture


def shade(traffic: Traffic, box: WhiteBox, light: Light, ground: Array, mirrored: bool = False) -> Array:
    """(rows, columns, 8), half as fine as the keys. `ground` is the shade on the ground, as fine as the result."""
    east, north, up = towards_sun(light)
    right, ahead = to_camera(box.camera, east, north)
    disc_right, disc_ahead = to_camera(box.camera, np.cos(SUN_AZIMUTH), np.sin(SUN_AZIMUTH))
    disc = np.array([disc_right, SUN_HEIGHT / 1000, disc_ahead])
    keys, flip = (box.mirror, -1) if mirrored else (box.keys, 1)
    sun = np.array([right, up, ahead])
    return _shade(
        keys, _surfaces(box, light), ground, _lamps(traffic, box.camera), light, sun, disc / np.linalg.norm(disc), flip
    )
