"""The bodies: a planar leg under a pelvis, and a treadmill belt. All dimensions are assumed."""

import weakref
from functools import partial
from typing import Any

import numpy as np

from dynamics_models import Device
from dynamics_models.errors import require_extra
from dynamics_models.signals import GRAVITY, Array

THIGH, SHANK, PYLON, ANKLE_HEIGHT = 0.42, 0.18, 0.24, 0.08  # m
HEEL, TOE = -0.05, 0.165  # m ahead of the ankle
PAD_STIFFNESS, PAD_DAMPING = 50_000.0, 800.0  # of the heel and the toe, N/m and N s/m
FOOT_MASS, FOOT_CENTRE = 0.8, (0.04, -0.04)  # kg; m ahead of and above the ankle
_PAD_RADIUS = 0.012  # m

# Joints, in order. x is forward and z up; a positive angle lifts the toes.
FORWARD, UP, HIP, KNEE, SOCKET_SLIDE, SOCKET_TILT, ANKLE = range(7)
_HEEL_LINK, _TOE_LINK = 7, 8
MOVING = list(range(7))


class Leg:
    """One PyBullet world. It closes when this object is collected."""

    def __init__(self, device: Device, mass: float, step: float, gui: bool = False) -> None:
        require_extra("pybullet", "pybullet")
        import pybullet

        self.bullet, client = pybullet, pybullet.connect(pybullet.GUI if gui else pybullet.DIRECT)
        self._client = {"physicsClientId": client}
        weakref.finalize(self, pybullet.disconnect, client)
        self.call("setGravity", 0, 0, -GRAVITY)
        # With the default threshold a rolling pad keeps stale contact points, each of which adds its stiffness.
        self.call("setPhysicsEngineParameter", fixedTimeStep=step, numSolverIterations=60, contactBreakingThreshold=0.3)
        self.body, self.belt = self._build_leg(device, mass), self._build_belt()
        self.step = partial(pybullet.stepSimulation, client)
        self._states = partial(pybullet.getJointStates, self.body, MOVING, client)
        self._push = partial(
            pybullet.setJointMotorControlArray, self.body, MOVING, pybullet.TORQUE_CONTROL, **self._client
        )

    def call(self, name: str, *arguments: object, **keywords: object) -> Any:
        """Call PyBullet on this world."""
        return getattr(self.bullet, name)(*arguments, **keywords, **self._client)

    def _box(self, half: tuple[float, ...], centre: tuple[float, ...], colour: tuple[float, ...]) -> int:
        return int(
            self.call(
                "createVisualShape",
                self.bullet.GEOM_BOX,
                halfExtents=half,
                visualFramePosition=centre,
                rgbaColor=(*colour, 1),
            )
        )

    def _build_leg(self, device: Device, mass: float) -> int:
        slide, hinge, fixed = self.bullet.JOINT_PRISMATIC, self.bullet.JOINT_REVOLUTE, self.bullet.JOINT_FIXED
        x, z, pitch, origin = (1, 0, 0), (0, 0, 1), (0, -1, 0), (0, 0, 0)
        skin, metal, sole = (0.85, 0.7, 0.6), (0, 0.45, 0.7), _PAD_RADIUS - ANKLE_HEIGHT
        thigh, shank, pylon = 0.1 * mass, 0.025 * mass, 2.0
        rest = mass - thigh - shank - pylon - FOOT_MASS - 0.2
        pad = self.call("createCollisionShape", self.bullet.GEOM_SPHERE, radius=_PAD_RADIUS)
        foot_inertia = max(device.foot_inertia - FOOT_MASS * float(np.hypot(*FOOT_CENTRE)) ** 2, 1e-3)

        def limb(length: float, width: float, colour: tuple[float, ...]) -> tuple[tuple[float, ...], int]:
            return (0, 0, -length / 2), self._box((width, width, length / 2), (0, 0, -length / 2), colour)

        foot = self._box(
            ((TOE - HEEL) / 2 + 0.02, 0.04, 0.025), ((TOE + HEEL) / 2, 0, 0.025 - ANKLE_HEIGHT), (0.2,) * 3
        )
        links = (  # parent + 1, joint, axis, place on the parent, mass, inertia, centre of mass, looks
            (0, slide, x, origin, 0.0, 0.0, origin, -1),
            (1, slide, z, origin, rest, 1.0, origin, self._box((0.1, 0.12, 0.1), (0, 0, 0.08), skin)),
            (2, hinge, pitch, origin, thigh, thigh * THIGH**2 / 10, *limb(THIGH, 0.06, skin)),
            (3, hinge, pitch, (0, 0, -THIGH), shank, 0.02, *limb(SHANK, 0.05, skin)),
            (4, slide, z, (0, 0, -SHANK), 0.2, 0.005, origin, -1),
            (5, hinge, pitch, origin, pylon, 0.02, *limb(PYLON + 0.03, 0.025, metal)),
            (6, hinge, pitch, (0, 0, -PYLON), FOOT_MASS, foot_inertia, (FOOT_CENTRE[0], 0, FOOT_CENTRE[1]), foot),
            (7, fixed, z, (HEEL, 0, sole), 0.0, 0.0, origin, -1),
            (7, fixed, z, (TOE, 0, sole), 0.0, 0.0, origin, -1),
        )
        parents, joints, axes, places, masses, inertias, centres, looks = zip(*links)
        upright = [(0, 0, 0, 1)] * len(links)
        body = self.call(
            "createMultiBody",
            baseMass=0,
            linkMasses=masses,
            linkCollisionShapeIndices=[pad if joint == fixed else -1 for joint in joints],
            linkVisualShapeIndices=looks,
            linkPositions=places,
            linkOrientations=upright,
            linkInertialFramePositions=centres,
            linkInertialFrameOrientations=upright,
            linkParentIndices=parents,
            linkJointTypes=joints,
            linkJointAxis=axes,
        )
        # Every joint starts with a velocity motor that holds it still, and every body with air drag.
        self.call("setJointMotorControlArray", body, MOVING, self.bullet.VELOCITY_CONTROL, forces=[0] * len(MOVING))
        self.call("changeDynamics", body, -1, linearDamping=0, angularDamping=0)
        for link, inertia in enumerate(inertias):
            self.call("changeDynamics", body, link, localInertiaDiagonal=[inertia] * 3)
        for link in _HEEL_LINK, _TOE_LINK:
            self.call(
                "changeDynamics",
                body,
                link,
                lateralFriction=1.0,
                contactStiffness=PAD_STIFFNESS,
                contactDamping=PAD_DAMPING,
            )
        return int(body)

    def _build_belt(self) -> int:
        shape = self.call("createCollisionShape", self.bullet.GEOM_BOX, halfExtents=(3.0, 0.3, 0.1))
        belt = self.call(
            "createMultiBody",
            baseMass=0,
            basePosition=(0, 0, -0.1),
            linkMasses=[1e4],
            linkCollisionShapeIndices=[shape],
            linkVisualShapeIndices=[self._box((3.0, 0.3, 0.1), (0, 0, 0), (0.7, 0.7, 0.7))],
            linkPositions=[(0, 0, 0)],
            linkOrientations=[(0, 0, 0, 1)],
            linkInertialFramePositions=[(0, 0, 0)],
            linkInertialFrameOrientations=[(0, 0, 0, 1)],
            linkParentIndices=[0],
            linkJointTypes=[self.bullet.JOINT_PRISMATIC],
            linkJointAxis=[(1, 0, 0)],
        )
        self.call("changeDynamics", belt, 0, lateralFriction=1.0)
        return int(belt)

    def turn_ankle(self, velocity: float) -> None:
        """Make the ankle move at `velocity` rad/s during the next step, whatever torque that takes."""
        self.bullet.setJointMotorControl2(
            self.body, ANKLE, self.bullet.VELOCITY_CONTROL, targetVelocity=velocity, force=1e5, **self._client
        )

    def run_belt(self, speed: float) -> None:
        """Move the belt backward at `speed` m/s, rewinding it whenever the foot is clear of it."""
        if not self.call("getContactPoints", self.body, self.belt):
            self.call("resetJointState", self.belt, 0, 1.0, -speed)
        self.call("setJointMotorControl2", self.belt, 0, self.bullet.VELOCITY_CONTROL, targetVelocity=-speed, force=1e8)

    def place(self, positions: Array, velocities: Array) -> None:
        """Set the state of the `MOVING` joints."""
        for joint, position, velocity in zip(MOVING, positions, velocities):
            self.call("resetJointState", self.body, joint, position, velocity)

    def state(self) -> list[tuple[float, float, float]]:
        """Position, velocity and the torque of its own motor, for each of the `MOVING` joints."""
        return [(position, velocity, torque) for position, velocity, _, torque in self._states()]

    def push(self, efforts: list[float]) -> None:
        """Apply these forces and torques to the `MOVING` joints during the next step."""
        self._push(forces=efforts)

    def efforts(self, positions: Array, velocities: Array, accelerations: Array) -> Array:
        """What the `MOVING` joints need for this motion in the air, by inverse dynamics."""
        return np.array(
            self.call(
                "calculateInverseDynamics", self.body, *(row.tolist() for row in (positions, velocities, accelerations))
            )
        )

    def ground_reaction(self) -> tuple[float, float]:
        """The vertical force (N), and the ankle torque (Nm) that balances the contacts, in the last step."""
        force = torque = 0.0
        if contacts := self.call("getContactPoints", self.body, self.belt):
            ankle = self.call("getLinkState", self.body, ANKLE)[4]
            for *_, point, _, normal, _, pressure, first, first_way, second, second_way in contacts:
                fx, fz = (pressure * normal[i] + first * first_way[i] + second * second_way[i] for i in (0, 2))
                force += fz
                torque -= (point[0] - ankle[0]) * fz - (point[2] - ankle[2]) * fx
        return force, torque

    def picture(self, size: int = 320) -> np.ndarray:
        """A side view, as RGB bytes of shape (size, size, 3)."""
        view = self.bullet.computeViewMatrix((0, -2.4, 0.6), (0, 0, 0.52), (0, 0, 1))
        pixels = self.call(
            "getCameraImage",
            size,
            size,
            view,
            self.bullet.computeProjectionMatrixFOV(32, 1, 0.1, 10),
            lightDirection=(1, -3, 2),
        )[2]
        return np.reshape(pixels, (size, size, 4)).astype(np.uint8)[..., :3]
