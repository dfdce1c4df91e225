"""The map from a table's coordinates to a plane where distance is Euclidean."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fishmodel.arrays import Floats
from fishmodel.dsl.spec import SpaceSpec
from fishmodel.dsl.syntax import Column, Expr
from fishmodel.errors import InputError, Span

if TYPE_CHECKING:
    from pyproj import CRS

MAX_DISTORTION = 0.05
MAX_RADIUS_KM = 3400  # where the azimuthal equidistant scale error, c / sin(c) - 1, reaches MAX_DISTORTION
LARGEST_KM_COORDINATE = 20_000  # half the way round the Earth
AREA_MARGIN = 15  # degrees; surveys often run on into the next UTM zones
LONGITUDE = {"lon", "long", "lng", "longitude"}
LATITUDE = {"lat", "latitude"}
USE_DEGREES = "give longitude and latitude with `space: {crs: EPSG:4326}`"


@dataclass(frozen=True)
class Projection:
    """Degrees go through the PROJ `definition`; without one, coordinates are multiplied by `scale`."""

    unit: str = "units"
    scale: float = 1.0
    definition: str = ""

    def apply(self, points: Floats) -> Floats:
        points = np.asarray(points, dtype=float)
        if not self.definition:
            return points * self.scale
        from pyproj import Proj

        _check_degrees(points, None)
        return np.column_stack(Proj(self.definition)(points[:, 0], points[:, 1]))

    def invert(self, points: Floats) -> Floats:
        """From the plane back to the table's own coordinates."""
        if not self.definition:
            return points / self.scale
        from pyproj import Proj

        return np.column_stack(Proj(self.definition)(points[:, 0], points[:, 1], inverse=True))


def choose_projection(space: SpaceSpec, x: Expr, y: Expr, points: Floats) -> Projection:
    """The projection for these (n, 2) coordinates, which must be plausible under the declared CRS."""
    if not len(points) or not np.isfinite(points).all():
        raise InputError("some coordinates are missing or infinite", "fill them in, or drop those rows", x.span)
    if space.crs is None and _looks_like_degrees(x, y, points):
        raise InputError(
            f"the coordinates ({_extent(points)}) look like degrees, which are not distances, and there is no crs",
            "add `space: {crs: EPSG:4326}` for longitude and latitude, or `space: {crs: none}` for plain coordinates",
            x.span,
        )
    if space.crs is None or space.crs.casefold() == "none":
        return Projection()
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        crs = CRS.from_user_input(space.crs)
    except CRSError:
        raise InputError(
            f"{space.crs} is not a known coordinate reference system",
            "use an EPSG code, such as EPSG:4326 for longitude and latitude, or a PROJ string",
            space.span,
        ) from None
    if crs.is_projected:
        return _rescaled(crs, x, y, points)
    if not crs.is_geographic or not np.isclose(crs.axis_info[0].unit_conversion_factor, np.pi / 180):
        raise InputError(f"{space.crs} is neither projected nor in degrees", USE_DEGREES, space.span)
    return _centred(crs, x, y, points)


def _centred(crs: CRS, x: Expr, y: Expr, points: Floats) -> Projection:
    """An azimuthal equidistant plane about the sites' mean direction, which no meridian cuts."""
    if _words(x) & LATITUDE or _words(y) & LONGITUDE:
        raise InputError("latitude is given before longitude", "put longitude first: matern(lon, lat)", x.span)
    _check_degrees(points, x.span)
    lon, lat = np.radians(np.unique(points, axis=0)).T
    a, b, c = np.mean([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=1)
    lon_0, lat_0 = np.degrees([np.arctan2(b, a), np.arctan2(c, np.hypot(a, b))])
    assert crs.ellipsoid is not None
    shape = f"+a={crs.ellipsoid.semi_major_metre} +b={crs.ellipsoid.semi_minor_metre}"
    projection = Projection("km", definition=f"+proj=aeqd +lon_0={lon_0:.4f} +lat_0={lat_0:.4f} {shape} +units=km")
    radii = np.linalg.norm(projection.apply(points), axis=1)
    if radii.max() > MAX_RADIUS_KM:
        far = points[radii.argmax()]
        raise InputError(
            f"the site ({far[0]:g}, {far[1]:g}) is {radii.max():,.0f} km from the centre of the data; "
            f"beyond {MAX_RADIUS_KM:,} km a plane distorts distances by more than {MAX_DISTORTION:.0%}",
            "correct any mistyped coordinates, or fit one region at a time with `data: {rows: ...}`",
            x.span,
        )
    return projection


def _rescaled(crs: CRS, x: Expr, y: Expr, points: Floats) -> Projection:
    from pyproj import Geod, Proj

    axis = crs.axis_info[0]
    scale = axis.unit_conversion_factor / 1000
    stated = f"the crs is in units of one {axis.unit_name}, but the coordinates ({_extent(points)})"
    inverse = partial(Proj(crs), inverse=True)
    lon, lat = inverse(points[:, 0], points[:, 1])
    tiny = np.ptp(points, axis=0).max() * scale < 1
    astray = tiny or not _in_area(crs, lon, lat, 0)
    if _in_degree_bounds(points) and (astray or _named_as_degrees(x, y)):
        raise InputError(f"{stated} look like degrees", USE_DEGREES, x.span)
    small = np.abs(points).max() < LARGEST_KM_COORDINATE
    if scale < 0.5 and small and (astray or "km" in _words(x) | _words(y)):
        raise InputError(
            f"{stated} look like kilometres", "remove the crs: lengths are then in the columns' own unit", x.span
        )
    if not _in_area(crs, lon, lat, AREA_MARGIN):
        raise InputError(
            f"{stated} lie far outside the region that it maps",
            "check the crs and the columns' unit, and put easting before northing",
            x.span,
        )
    # True km covered by one map km, along each axis, at the extreme sites.
    extremes = np.concatenate([points.argmin(axis=0), points.argmax(axis=0)]).repeat(2)
    steps = points[extremes] + np.tile(np.eye(2), (4, 1)) / scale
    metres = Geod(ellps="WGS84").inv(lon[extremes], lat[extremes], *inverse(*steps.T))[2]
    distortion = np.abs(1000 / metres - 1).max()
    if not distortion <= MAX_DISTORTION:
        raise InputError(f"the crs distorts distances at these sites by {distortion:.0%}", USE_DEGREES, x.span)
    return Projection("km", scale)


def _in_area(crs: CRS, lon: Floats, lat: Floats, margin: float) -> bool:
    if not np.isfinite([lon, lat]).all():
        return False
    if crs.area_of_use is None:
        return True
    west, south, east, north = crs.area_of_use.bounds
    width = (east - west) % 360 or 360
    along = (lon - west + margin) % 360 <= width + 2 * margin
    return bool((along & (lat >= south - margin) & (lat <= north + margin)).all())


def _check_degrees(points: Floats, span: Span | None) -> None:
    if not _in_degree_bounds(points):
        raise InputError(
            f"the crs is in degrees, but the coordinates ({_extent(points)}) are not "
            "longitudes from -180 to 360 and latitudes from -90 to 90",
            "give decimal degrees, longitude first; projected coordinates need their own crs, or none",
            span,
        )


def _in_degree_bounds(points: Floats) -> bool:
    return not ((points < (-180, -90)) | (points > (360, 90))).any()


def _looks_like_degrees(x: Expr, y: Expr, points: Floats) -> bool:
    """Small values that are named as degrees, or lie well away from the origin, as local coordinates seldom do."""
    if not (_in_degree_bounds(points) or _in_degree_bounds(points[:, ::-1])):
        return False
    if (_words(x) | _words(y)) & {"km", "m", "nm", "easting", "northing"}:
        return False
    gap = np.maximum(points.min(axis=0), -points.max(axis=0)).max()
    return _named_as_degrees(x, y) or bool(gap > max(1, np.ptp(points, axis=0).max() / 2))


def _named_as_degrees(x: Expr, y: Expr) -> bool:
    return any(word.endswith((*LONGITUDE - {"long"}, *LATITUDE)) for word in _words(x) | _words(y))


def _words(expr: Expr) -> set[str]:
    """`startLon_DD` is start, lon and dd."""
    name = expr.name if isinstance(expr, Column) else ""
    return {word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)}


def _extent(points: Floats) -> str:
    return " by ".join(f"{np.nanmin(axis):.7g} to {np.nanmax(axis):.7g}" for axis in points.T)
