"""Shadows and ambient occlusion on the ground: things are pressed flat on it, drawn, and blurred."""

import numpy as np

from ....system.fixed import Array
from ....system.jit import kernel
from ....worlds.tour import raster
from ....worlds.tour.camera import ABOVE_MM, FOCAL_PX, HEIGHT, HORIZON_ROW, WIDTH, Camera
from ....worlds.tour.scene.layout import FULL_SIZE
from ....worlds.tour.white_box import Traffic
from .blur import blur, halve
from .light import Light, towards_sun

_REACH_MM = 130_000
_LOW_MM = 1500  # things no taller, the cars and walls, have crisp shadows
_PIXELS_PER_M = np.maximum(np.arange(HEIGHT) + 0.5 - HORIZON_ROW, 0) * 1000 / ABOVE_MM  # of the ground, across each row


@kernel
def _flatten(mask: Array, corners: Array, faces: Array, instances: Array, camera: Camera, sun: Array) -> None:
    points, screen, edges = raster.scratch()
    view = complex(camera.cos, -camera.sin) / 65536
    slant = complex(sun[0], sun[1]) / sun[2]
    for index in range(len(instances)):
        instance = instances[index]
        place = complex(instance.x - camera.x, instance.y - camera.y)
        if abs(place) > _REACH_MM or (place * view).real < -instance.radius - 2 * instance.height:
            continue
        turn = complex(instance.cos, instance.sin) / 65536
        size = instance.zoom / FULL_SIZE
        for number in range(instance.first_face, instance.end_face):
            face = faces[number]
            normal = complex(face.normal_x, face.normal_y) * turn
            on_the_ground = face.offset == 0 and face.normal_z == 1 << 14
            if on_the_ground or normal.real * sun[0] + normal.imag * sun[1] + face.normal_z * sun[2] <= 0:
                continue
            for corner in range(4):
                x, y, z = corners[number, corner]
                point = (place + (complex(x, y) * turn - z * slant) * size) * view
                points[corner, 0] = -point.imag
                points[corner, 1] = -ABOVE_MM
                points[corner, 2] = point.real
            sides = raster.project(points, screen, (2, 2))
            if sides:
                raster.fill(mask, edges, sides, raster.trace_edges(screen, sides, edges, mask.shape), (0, 0, 0), 1)


def _shade(traffic: Traffic, instances: Array, camera: Camera, sun: Array, softness_m: float) -> Array:
    mask = np.zeros((2 * HEIGHT, 2 * WIDTH), np.int32)
    _flatten(mask, *traffic.scene.faces, instances, camera, sun)
    across = softness_m * _PIXELS_PER_M
    return blur(halve(mask[..., None].astype(np.float32)), across, across * _PIXELS_PER_M * ABOVE_MM / 1000 / FOCAL_PX)


def ground_shade(traffic: Traffic, camera: Camera, light: Light) -> Array:
    """(HEIGHT, WIDTH, 2): the share of the sun's light, and of the sky's, that reaches the ground."""
    instances = traffic.scene.instances
    is_low = instances["height"] <= _LOW_MM
    low = np.concatenate([traffic.cars, instances[is_low]])
    sun = towards_sun(light)
    crisp = _shade(traffic, low, camera, sun, 0.09)
    soft = _shade(traffic, instances[~is_low], camera, sun, 0.7)
    covered = _shade(traffic, low, camera, np.array([0.0, 0.0, 1.0]), 0.36)
    return np.concatenate([(1 - crisp) * (1 - soft), 1 - 0.8 * covered], 2).astype(np.float32)
