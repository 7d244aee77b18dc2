"""From a datasheet to walking under MPC on an Open-Source Leg: check, collect, train, shadow, walk.

    python examples/open_source_leg.py --simulate [--actuator tmotor]

It has been run against simulated hardware only. For a real leg, read docs/hardware.md, then call `bring_up` with
your own `OpenSourceLeg`. It exits 0 only if MPC tracks torque better than the impedance controller.
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path

from dynamics_models import Device, read_trials, train
from mpc import Assisted, Controller, Excited, GaitReference, ImpedanceController, Limits, Status
from mpc.hardware import HardwareError, Recorder, check_unloaded
from simulation import BenchPlant, ReferencePlant, Run, SensorModel, generate_walk
from simulation.plants.bench import FREE

DEVICE = Device.from_toml(Path(__file__).parent / "devices" / "open_source_leg.toml")
LIMITS = Limits(max_current=25.0, max_current_rate=1500.0)


class ShadowFailed(Exception):
    """MPC did not earn the motor."""


def bring_up(leg, mass, folder, ready, model_name="analytical"):
    """Returns the torque RMSE (Nm/kg) of the impedance controller and of MPC.

    `ready(step)` returns once the wearer is set for "check" (foot in the air), "collect" or "walk" (walking), or
    "rest" (off the leg). This leg has no spring, so from the check until "rest" the motor holds the wearer as a
    passive foot between stages, while `ready` and the other slow work run in another thread.
    After `leg.stop()`, at any stage, it raises `LegStopped` and sends no more current.
    """
    reference = GaitReference.level_walking(mass)

    def impedance():
        return ImpedanceController(leg.device, reference, leg.limits)

    driving = impedance()

    def held(work, *arguments):
        return leg.hold_during(driving, lambda: work(*arguments))

    def run(controller, seconds, **options):
        nonlocal driving
        driving = controller
        leg.run(controller, seconds, **options)

    def recorded(name, controller, seconds):
        with Recorder(folder / f"{name}.csv") as recorder:
            run(controller, seconds, recorder=recorder)
            held(recorder.close)
        return recorder.path

    def trained(log):
        model = train(read_trials(log), model_name, device=leg.device, mass=mass, strides=reference.stride)
        model.save(folder / "wearer.model")
        return model

    def shadowed(model):
        mpc = Controller(model, reference, limits=leg.limits, clock=leg.clock)
        return Assisted(mpc, impedance(), level=0.0, ramp=5.0)

    def rmse(log):
        return Run.from_csv(log, mass, leg.device).scores.torque_rmse

    ready("check")
    check = check_unloaded(leg)
    print(f"check: response {check.response:.2f}, angle ratio {check.angle_ratio:.2f}, delay {check.delay:.3f} s")
    if not check.passed:
        sys.exit("\n".join(check.problems))
    if check.motor_offset is not None:
        print(f"zeros: the motor's is {math.degrees(check.motor_offset):.1f}° from the encoder's")

    excited = Excited(impedance(), 2.0)
    try:
        held(ready, "collect")
        log = recorded("collect", excited, 120.0)
        print(f"collect: saved {log}")

        model = held(trained, log)
        print(f"train: {model}, from {model.info.authority.excitation:.1f} A of excitation")

        baseline = held(impedance)
        assisted = held(shadowed, model)
        held(ready, "walk")
        baseline_log = recorded("impedance", baseline, 30.0)

        held(ready, "walk")
        run(assisted, 15.0)
        share = assisted.counts[Status.OK] / sum(assisted.counts.values())
        print(f"shadow: {share:.1%} of MPC's steps ok")
        if share < 0.95:
            raise ShadowFailed("MPC fell back too often in shadow mode to be given the motor")

        assisted.level = 1.0
        run(assisted, 5.0)
        mpc_log = recorded("mpc", assisted, 30.0)
    except HardwareError:  # the leg is at zero, and must stay there
        raise
    except Exception as error:
        print(f"failed: {error}; holding the wearer until they are off the leg")
        held(ready, "rest")
        raise
    held(ready, "rest")
    leg.ramp_down()
    return rmse(baseline_log), rmse(mpc_log)


def simulated_rig(actuator, mass, zeros_apart):
    """A rig whose motor and encoder disagree by `zeros_apart` degrees, and the `ready` that sets its wearer."""
    from simulation.osl import Quirks, Rig

    options = {"sensors": SensorModel(encoder_steps=16384, velocity_noise=0.5), "rate": 1000.0}

    def plant(step):
        if step in ("check", "rest"):
            return BenchPlant(10.0, DEVICE, fixture=FREE, **options)
        return ReferencePlant(generate_walk(125.0, mass=mass, person=1, seed=int(step == "walk")), DEVICE, **options)

    rig = Rig(plant("check"), actuator=actuator, quirks=Quirks(motor_offset=math.radians(zeros_apart)))
    return rig, lambda step: rig.use(plant(step))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--simulate", action="store_true", required=True, help="put a plant behind the drivers")
    parser.add_argument("--model", default="analytical", help="or hybrid, gru, ...; networks need the train extra")
    parser.add_argument("--mass", type=float, default=75.0, help="the wearer's, kg")
    parser.add_argument("--actuator", choices=["dephy", "tmotor"], default="dephy", help="whose driver to run")
    parser.add_argument("--zeros-apart", type=float, default=5.0, help="the motor's and the encoder's, degrees")
    arguments = parser.parse_args()

    rig, ready = simulated_rig(arguments.actuator, arguments.mass, arguments.zeros_apart)
    try:
        with tempfile.TemporaryDirectory() as folder, rig.leg(limits=LIMITS) as leg:
            baseline, mpc = bring_up(leg, arguments.mass, Path(folder), ready, arguments.model)
    except (HardwareError, ShadowFailed) as error:
        sys.exit(str(error))
    print(f"walk: simulated torque RMSE {mpc:.3f} Nm/kg under MPC, {baseline:.3f} under the impedance controller")
    return 0 if mpc < baseline else 1


if __name__ == "__main__":
    sys.exit(main())
