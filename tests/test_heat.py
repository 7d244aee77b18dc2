"""The winding's temperature, from one controller to the next."""

import math
from dataclasses import replace

import pytest

from dynamics_models.device import Thermal
from mpc import Assisted, Excited, ImpedanceController, Limits, Observation, TrajectoryReference
from mpc.hardware import Leg
from mpc.limiter import Limiter
from tests.rigs import OSL, WIDE, Steady, locked_rig

# Behind a spring, a motor that pushes and never turns is a failed sensor, and the controller would stop pushing.
RIGID = replace(OSL, series_stiffness=None)


class Bare(Leg):
    """A leg with no physics, whose drive may measure its winding."""

    def __init__(self):
        self.now = 0.0
        self.seen = Observation(0.0, 0.0, motor_velocity=0.0)
        super().__init__(RIGID, WIDE, lambda: self.now, lambda seconds: setattr(self, "now", self.now + seconds))

    def read(self, now):
        self.seen.time = now
        return self.seen

    def write(self, current):
        pass


def pushing():
    return ImpedanceController(RIGID, TrajectoryReference.step(-120.0, at=0.0), WIDE)


def hold(controller, seconds, **signals):
    ticks = range(round(seconds * 100))
    return [controller.step(Observation(k / 100, 0.0, motor_velocity=0.0, **signals)) for k in ticks][-1]


def test_heat_carries_over_between_controllers_on_one_leg():
    with Bare() as leg:
        leg.run(Steady(-25.0), 30.0, rate=50)
        assert 90 < leg.winding_temperature < 110
        controller = pushing()
        leg.step(controller)
        assert controller.winding_temperature == leg.winding_temperature
        leg.run(controller, 1.0)
        command = leg.step(controller)
        assert command.current == leg.current
        assert -12.5 < command.current < -5
        leg.ramp_down()
        leg.sleep(3600.0)
        leg.step(controller)
        assert leg.winding_temperature < 26


def test_a_legs_measured_temperature_is_used():
    with Bare() as leg:
        leg.seen.winding_temperature = 100.0
        leg.run(Steady(-25.0), 0.2)
        assert (leg.current, leg.observation.winding_temperature) == (-6.25, 100)


def test_a_new_leg_on_a_hot_motor_starts_from_its_case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with locked_rig(actuator="tmotor", case_temperature=78.0).leg(limits=WIDE) as leg:
        leg.run(Steady(-25.0), 0.05)
        temperature = leg.observation.winding_temperature
        assert 78 < temperature < 78.5  # 20 A add 9 K/s
        assert leg.current == pytest.approx(-25 * (110 - temperature) / (110 - 70))


@pytest.mark.parametrize("wrap", [lambda inner: inner, lambda _: Excited(Steady(-25.0), 0.0, device=OSL, limits=WIDE)])
def test_a_measured_temperature_derates_a_controller_or_wrapper(wrap):
    controller = wrap(pushing())
    assert hold(controller, 1.0, winding_temperature=100.0).current == pytest.approx(-6.25)
    assert controller.winding_temperature == 100


@pytest.mark.parametrize("reading", [math.nan, math.inf, "hot", 0.0, -40.0, 373.0])
def test_an_implausible_reading_neither_cools_nor_heats(reading):
    controller = pushing()
    controller.step(Observation(0.0, winding_temperature=90.0))
    controller.step(Observation(0.01, winding_temperature=reading))
    assert controller.winding_temperature == pytest.approx(90, abs=0.001)  # the housing cools by 0.07 K/s


def test_without_a_leg_one_reading_hands_the_heat_on():
    controller = pushing()
    controller.step(Observation(-0.01, winding_temperature=105.0))
    hold(controller, 5.0)
    assert 104 < controller.winding_temperature < 110
    assert Assisted(pushing(), controller).winding_temperature == controller.winding_temperature


@pytest.mark.parametrize(("stated_at", "reference"), [(65.0, 65.0), (None, 25.0)])
def test_resistance_holds_at_its_stated_temperature(stated_at, reference):
    thermal = Thermal(winding_resistance=1.0, housing_resistance=1.0, winding_time=1.0, housing_time=1.0)
    device = replace(OSL, motor=replace(OSL.motor, resistance_temperature=stated_at), thermal=thermal)
    limiter = Limiter(Limits(), device, 0.01)
    for _ in range(300):
        limiter.heat(8.0, 0.1)
    settled = limiter.winding_temperature
    assert settled - 25 == pytest.approx(2 * 64 * 0.376 * (1 + 0.0039 * (settled - reference)))
