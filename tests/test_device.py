import math

import pytest

from dynamics_models import Device, InputError
from dynamics_models.device import Motor
from tests.rigs import OSL


@pytest.mark.parametrize(("degrees", "ratio"), [(-20, 1736.75), (-4.5, 1811.90), (0, 1806.50), (15, 1721.06)])
def test_transmission_has_the_known_ratios(degrees, ratio):
    assert Device().ratio(math.radians(degrees)) == pytest.approx(ratio, abs=0.006)


def test_cam_friction_and_stops_by_hand():
    device = Device()
    assert device.cam.torque(0.2) == pytest.approx(-(50 + 36 + 12))
    assert device.cam.torque(-0.2) == pytest.approx(50 + 12)
    assert device.friction.torque(-1.0, -70.0) == pytest.approx(-(2 + 3 + 7))
    assert [device.stops.torque(angle) for angle in (-0.53, 0.0, 0.47)] == pytest.approx([50, 0, -100])
    assert device.rotor_inertia(0.0) == pytest.approx(1.465, abs=0.001)


def described(tmp_path, text):
    (path := tmp_path / "device.toml").write_text(text)
    return Device.from_toml(path)


def test_a_file_can_describe_a_geared_series_elastic_one_way_device(tmp_path):
    text = "series_stiffness = 600\n[transmission]\nratio = 50\n[motor]\nmax_current = 0\nmin_current = -20\n[cam]\n"
    device = described(tmp_path, text)
    assert (device.ratio(0.3), device.cam.torque(0.3), device.series_stiffness) == (50, 0, 600)
    assert device.motor.reachable(5.0, 0.0) == 0


def test_a_tabulated_ratio_is_interpolated_and_held(tmp_path):
    device = described(tmp_path, "[transmission]\nangles = [-0.2, 0, 0.4]\nratios = [100, 120, 80]")
    assert [device.ratio(angle) for angle in (-1, -0.1, 0.1, 1)] == pytest.approx([100, 110, 110, 80])


@pytest.mark.parametrize("written", ["5", "5.0", '"5"'])
def test_a_motors_range_is_symmetric_unless_stated(tmp_path, written):
    motor = described(tmp_path, f"[motor]\nmax_current = {written}").motor
    assert (motor.min_current, motor.max_current) == (-5, 5)
    assert motor == Motor(max_current=5.0)


def test_the_example_is_the_stock_open_source_leg():
    motor = OSL.motor
    assert OSL.ratio(0.0) == 9 * 83 / 18
    assert (motor.voltage, motor.torque_constant, OSL.thermal.derate_from) == (33.3, 0.14, 70)
    assert (motor.resistance, motor.resistance_temperature) == (0.376, 65)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("eficiency = 0.7", "eficiency: unknown key"),
        ("efficiency = 75", "efficiency must be"),
        ("[motor]\ninertia = nan", "motor.inertia"),
        ("[transmission]\nangles = [-20, 20]\nratios = [1, 2]", "degrees"),
        ("[stops]\nlow = -30", "low must be"),
        ("[motor]\nmax_current = true", "motor.max_current: true and false"),
        ("[motor]\nmin_current = nan", "motor.min_current"),
        ("[motor]\nresistance_temperature = 338", "resistance_temperature must be"),
        ("efficiency = ", "TOML"),
    ],
)
def test_a_bad_description_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        described(tmp_path, text)
