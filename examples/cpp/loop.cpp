// The exported controller in a C++ loop. A toy ankle stands in for the drive and its sensors.
#include <cmath>
#include <cstdio>

#include "ankle_mpc.h"

// The paper's drivetrain and cam, roughly, under a wearer who stands and sways.
class ToyAnkle {
 public:
  ankle_mpc_observation read() const {
    ankle_mpc_observation observation = ankle_mpc_blank(time_);
    observation.ankle_angle = angle_;
    observation.motor_velocity = kRatio * speed_;
    observation.grf_prosthesis = kHalfWeight * (1 + 0.1 * std::sin(2 * time_));
    return observation;
  }

  void drive(double current, double duration) {
    const int steps = 20;
    for (int step = 0; step < steps; step++, time_ += duration / steps) {
      const double friction = 2 * speed_ + 3 * std::tanh(speed_ / 0.05);
      speed_ += duration / steps * (kTorquePerAmp * current - kCam * angle_ - friction - torque()) / kInertia;
      angle_ += duration / steps * speed_;
    }
  }

  double torque() const { return 200 * (angle_ - 0.1 * std::sin(time_)) + 4 * speed_; }  // Nm

 private:
  static constexpr double kRatio = 1806, kTorquePerAmp = 10.5, kInertia = 1.48, kCam = 250, kHalfWeight = 417;
  double time_ = 0, angle_ = 0, speed_ = 0;
};

static ankle_mpc controller;  // too large for a small stack
static ToyAnkle ankle;

// On a leg, wait for the next period in place of `drive`'s integration.
static void run(const char *stage, double seconds) {
  ankle_mpc_command command = {};
  double squares = 0, peak = 0;
  const long ticks = std::lround(seconds / ANKLE_MPC_PERIOD);
  for (long tick = 0; tick < ticks; tick++) {
    const ankle_mpc_observation observation = ankle.read();
    command = ankle_mpc_step(&controller, &observation);
    ankle.drive(command.current, ANKLE_MPC_PERIOD);
    squares += std::pow(ankle.torque() - command.target_torque, 2);
    peak = std::fmax(peak, std::fabs(command.current));
  }
  std::printf("%s: status %d, faults %lu, error %.2f Nm, peak %.3f A, last %.3f A\n", stage, command.status,
              static_cast<unsigned long>(command.faults), std::sqrt(squares / ticks), peak, command.current);
}

int main() {
  if (!ankle_mpc_init(&controller, ANKLE_MPC_SIMULATION)) return 1;
  run("standing", 5);

  const ankle_mpc_limits gentle = {0.1, 100, NAN, NAN, NAN};
  if (!ankle_mpc_set_limits(&controller, &gentle)) return 1;
  run("limited", 3);

  ankle_mpc_hold(&controller);
  run("held", 1);

  ankle_mpc_stop(&controller);
  run("stopped", 1);
}
