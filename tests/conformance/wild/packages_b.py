"""More numeric functions from public packages, imported by name and unmodified. Versions are in requirements.txt."""

import colour
import numpy as np
import spatialmath
import spatialmath.base as smb
from case import case
from geographiclib.geodesic import Geodesic

# Colour

XYZ = np.array([0.2065, 0.1219, 0.0514])
RGB = np.array([[0.4562, 0.0308, 0.0409], [0.21, 0.62, 0.35]])
LAB = np.array([41.5, 52.6, 26.9])
WHITE = np.array([95.05, 100.0, 108.88])


@case(XYZ)
def colour_xyz_to_lab(xyz):
    return colour.XYZ_to_Lab(xyz)


@case(RGB)
def colour_srgb_to_xyz(rgb):
    return colour.sRGB_to_XYZ(rgb)


@case(RGB)
def colour_rgb_to_hsv(rgb):
    return colour.RGB_to_HSV(rgb)


@case(XYZ)
def colour_oklab(xyz):
    return colour.XYZ_to_Oklab(xyz)


@case(LAB, np.array([48.2, 31.4, -12.7]), wrt=(0, 1))
def colour_delta_e_2000(first, second):
    return colour.delta_E(first, second, method="CIE 2000")


@case(np.array([19.01, 24.0, 11.78]), 318.31, wrt=(0, 1))
def colour_ciecam02(xyz, luminance):
    appearance = colour.XYZ_to_CIECAM02(xyz, WHITE, luminance, 20.0)
    return appearance.J, appearance.C, appearance.h, appearance.M


@case(XYZ, np.array([0.95, 1.0, 1.09]), np.array([1.1, 1.0, 0.36]), wrt=(0, 1, 2))
def colour_chromatic_adaptation(xyz, source, target):
    return colour.chromatic_adaptation(xyz, source, target)


@case(np.array([4.5e-7, 6e-7]), 5500.0, wrt=(0, 1))
def colour_planck_law(wavelength, temperature):
    return colour.colorimetry.planck_law(wavelength, temperature)


@case(np.array([0.3127, 0.329]))
def colour_temperature(xy):
    return colour.xy_to_CCT(xy, method="Hernandez 1999")


@case(np.array([0.64, 0.33, 0.3, 0.6, 0.15, 0.06]), np.array([0.3127, 0.329]), wrt=(0, 1))
def colour_primary_matrix(primaries, white):
    return colour.normalised_primary_matrix(primaries, white)


@case(np.array([5.9, 9.4, 10.8, 14.1, 9.7, 11.2, 7.3]))
def colour_sprague_interpolation(values):
    return colour.SpragueInterpolator(np.arange(7.0), values)(np.array([0.5, 2.25, 5.75]))


@case(RGB)
def colour_global_scale(rgb):
    with colour.domain_range_scale("100"):
        return colour.RGB_to_CMY(100 * rgb) * colour.cctf_encoding(100 * rgb)


# GeographicLib

EARTH = Geodesic.WGS84


@case(40.6, -73.8, 51.6, -0.5, wrt=(0, 1, 2, 3))
def geographiclib_inverse(lat1, lon1, lat2, lon2):
    path = EARTH.Inverse(lat1, lon1, lat2, lon2)
    return path["s12"] / 1e5, path["azi1"], path["azi2"]


@case(40.6, -73.8, 53.5, 5.85e6, wrt=(0, 1, 2, 3))
def geographiclib_direct(lat, lon, azimuth, distance):
    path = EARTH.Direct(lat, lon, azimuth, distance)
    return path["lat2"], path["lon2"], path["azi2"]


@case(6.378e6, 0.0335, wrt=(0, 1))
def geographiclib_ellipsoid(radius, flattening):
    return Geodesic(radius, flattening).Inverse(-33.9, 18.4, 35.7, 139.7)["s12"]


@case(np.array([[12.0, 3.0], [14.5, 21.0], [33.0, 11.0]]))
def geographiclib_polygon(corners):
    polygon = EARTH.Polygon()
    for lat, lon in corners:
        polygon.AddPoint(lat, lon)
    _, perimeter, area = polygon.Compute()
    return perimeter / 1e6, area / 1e12


@case(40.1, 116.6, 0.3, wrt=(0, 1, 2))
def geographiclib_waypoint(lat, lon, fraction):
    line = EARTH.InverseLine(lat, lon, 37.6, -122.4)
    point = line.Position(fraction * line.s13)
    return point["lat2"], point["lon2"]


@case(20.0, 35.0, 48.0, wrt=(0, 1, 2))
def geographiclib_scales(lat, azimuth, arc):
    path = EARTH.ArcDirect(lat, 10.0, azimuth, arc, Geodesic.ALL)
    return path["m12"] / 1e6, path["M12"], path["S12"] / 1e12


# Spatial Maths

ANGLES = np.array([0.3, -0.5, 0.8])
POINT = np.array([1.2, 0.4, -0.7])
TWIST = np.array([0.5, -0.2, 0.9, 0.3, 0.6, -0.4])


@case(ANGLES)
def spatialmath_roll_pitch_yaw(angles):
    return smb.tr2eul(smb.rpy2r(angles))


@case(TWIST)
def spatialmath_exponential(twist):
    return smb.trexp(twist)


@case(ANGLES, POINT, wrt=(0, 1))
def spatialmath_logarithm(angles, shift):
    return smb.trlog(smb.rt2tr(smb.rpy2r(angles), shift), twist=True)


@case(ANGLES, POINT, wrt=(0, 1))
def spatialmath_arm(joints, tool):
    pose = spatialmath.SE3.Rz(joints[0]) * spatialmath.SE3(0.5, 0, 0.2) * spatialmath.SE3.Ry(joints[1])
    return (pose * spatialmath.SE3.Rx(joints[2])).inv() * tool


@case(ANGLES, 0.35, wrt=(0, 1))
def spatialmath_slerp(angles, fraction):
    return spatialmath.UnitQuaternion.Rx(0.4).interp(spatialmath.UnitQuaternion.RPY(angles), fraction).vec


@case(np.array([0.8, 0.3, -0.45, 0.25]))
def spatialmath_quaternion_algebra(q):
    q = spatialmath.Quaternion(q)
    return (q**3 + q.conj() * 2.0).log().vec


@case(TWIST, 0.7, wrt=(0, 1))
def spatialmath_twist(twist, amount):
    return spatialmath.Twist3(twist).exp(amount).Ad()


@case(POINT, ANGLES, wrt=(0, 1))
def spatialmath_closest_point_on_a_line(p, q):
    return spatialmath.Line3.Join(p, q).closest_to_point([0.2, 1.5, 0.9])


@case(1.2, -0.4, 0.6, wrt=(0, 1, 2))
def spatialmath_planar_poses(x, y, heading):
    return (spatialmath.SE2(x, y, heading) ** 3 / spatialmath.SE2(y, x, 0.2)).xyt()


@case(ANGLES, POINT, wrt=(0, 1))
def spatialmath_rate_transform(angles, rates):
    return smb.rotvelxform_inv_dot(angles, rates, representation="exp")


@case(2.5, POINT, TWIST, wrt=(0, 1, 2))
def spatialmath_spatial_inertia(mass, centre, acceleration):
    inertia = spatialmath.SpatialInertia(mass, centre, np.diag([0.4, 0.7, 0.9]))
    return (inertia * spatialmath.SpatialAcceleration(acceleration)).A


@case(ANGLES, POINT, wrt=(0, 1))
def spatialmath_angle_between_rotations(angles, axis):
    return spatialmath.SO3.RPY(angles).angdist(spatialmath.SO3.AngVec(0.9, axis))
