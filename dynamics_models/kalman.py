"""An extended Kalman filter over a record of named quantities."""

from collections.abc import Callable
from dataclasses import dataclass

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression
from dynamics_models.records import array_of, flattened, symbols, unflattened


@dataclass
class Reading:
    """A sensor's value, which is always finite, and 1 if it is to be believed or else 0."""

    value: Expression = 0.0
    believed: Expression = 0.0


@dataclass(frozen=True)
class Gaussian[R]:
    """A belief about a record.

    Attributes:
        triangle: The covariance's upper triangle, column by column.
    """

    mean: R
    triangle: Expression

    @classmethod
    def independent(cls, mean: R, spread: R) -> Gaussian[R]:
        """From numbers: each quantity's mean and standard deviation."""
        variances = array_of(spread) ** 2
        return cls(mean, np.diag(variances)[np.tril_indices(len(variances))])

    @classmethod
    def of(cls, mean: R, covariance: Expression) -> Gaussian[R]:
        """From expressions."""
        return cls(mean, ca.vertcat(*ca.triu(ca.densify(covariance)).nonzeros()))

    @property
    def covariance(self) -> Expression:
        """The whole matrix."""
        return ca.triu2symm(ca.SX(ca.Sparsity.upper(flattened(self.mean).numel()), self.triangle))

    def deviation(self, quantity: Callable[[R], Expression]) -> Expression:
        """The standard deviation of any function of the record, to first order."""
        slope = self._linearised(quantity)[1]
        return ca.sqrt(ca.fmax(slope @ self.covariance @ slope.T, 0))

    def predicted(self, process: Callable[[R], R], noise: R) -> Gaussian[R]:
        """Add independent noise of these variances, and then move on."""
        mean, slope = self._linearised(lambda record: flattened(process(record)))
        covariance = slope @ (self.covariance + ca.diag(flattened(noise))) @ slope.T
        return self.of(unflattened(self.mean, mean), covariance)

    def corrected(
        self, sensor: Callable[[R], Expression], reading: Reading, noise: Expression, shares: R, most: float
    ) -> tuple[Gaussian[R], Expression]:
        """Take in one reading with this noise variance, if it is believed.

        A reading more than `most` standard deviations off counts for less, so that one jolt teaches little.

        Args:
            shares: Of its full correction that each quantity takes, from 0 to 1 (Schmidt's filter).

        Returns:
            The new belief, and the reading less its prediction in standard deviations.
        """
        expected, slope = self._linearised(sensor)
        shared = self.covariance @ slope.T
        error, variance = ca.if_else(reading.believed, reading.value - expected, 0), slope @ shared + noise
        gain = shared * (reading.believed / ca.fmax(variance, ca.sqrt(variance) * ca.fabs(error) / most))
        mean = unflattened(self.mean, flattened(self.mean) + flattened(shares) * gain * error)
        withheld = 1 - flattened(shares)
        covariance = self.covariance - gain @ shared.T + (withheld * gain) @ (withheld * shared).T
        return self.of(mean, covariance), error / ca.sqrt(variance)

    def restarted(self, which: R, mean: R, variances: R) -> Gaussian[R]:
        """The belief with each quantity whose `which` is 1 set anew, and independent of the rest."""
        anew = flattened(which)
        kept = ca.if_else((1 - anew) @ (1 - anew).T, self.covariance, 0)
        covariance = kept + ca.diag(anew * flattened(variances))
        return self.of(unflattened(self.mean, ca.if_else(anew, flattened(mean), flattened(self.mean))), covariance)

    def _linearised(self, law: Callable[[R], Expression]) -> list[Expression]:
        point = symbols(self.mean)
        value = ca.SX(law(point))
        return ca.substitute([value, ca.jacobian(value, flattened(point))], [flattened(point)], [flattened(self.mean)])
