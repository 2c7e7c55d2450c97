#pragma once

#include <cstddef>
#include <cstdint>

#include "ecos/base/units.hpp"

// Every tuning constant of the governor. docs/contributors/governor.md defines the words. A "share" is a ratio from 0
// to 1, "sigmas" are standard deviations, and "log" marks a natural logarithm of a ratio, which for small values is a
// share.
namespace ecos::tuning {

// ---- Progress

/// Flops an instruction. With fewer, they are too sparse to follow the work, or come from a polling loop's timers.
inline constexpr double least_flops = 0.004;
/// Instructions a cycle: the range of polling loops, which turns their instructions into time.
inline constexpr double slowest_polling = 1;
inline constexpr double fastest_polling = 3;
/// Shares of time. A job that polls for more than the first feels other nodes in its flop rate, and a phase that polls
/// for more than the second is said to be capped because it waits.
inline constexpr double evident_polling = 0.02;
inline constexpr double mostly_waiting = 0.3;
/// A phase was held up by others if it fell behind by so many sigmas, and polled for this share of the time that it
/// lost. At full speed less will do, since such a window would pass for a reference.
inline constexpr double held_up_sigmas = 3;
inline constexpr double held_up_sigmas_uncapped = 1.5;
inline constexpr double held_up_polling = 0.5;
/// A hold-up that costs this share of time for more windows than this is the program's own.
inline constexpr double long_wait = 0.13;
inline constexpr int most_long_waits = 4;
/// Share of time. One phase's loss of no more than this cannot be seen in another's rate.
inline constexpr double unnoticed_loss = 0.009;

// ---- Phases

/// Threads are alike if they differ by less than this in their rate, their polling and their clock (share), in their
/// misses for the same work (share) and in their stall ratio. All lie well above the noise of a steady program.
inline constexpr double rate_tolerance = 0.13;
inline constexpr double miss_tolerance = 0.35;
inline constexpr double stall_tolerance = 0.14;
/// Under a cap: the share by which a thread's rate may differ from its phase's, which it may by the above already at
/// full speed; and by which the polling may, for the stalls to be compared.
inline constexpr double lead_tolerance = 0.26;
inline constexpr double polling_tolerance = 0.065;
/// Share of a job's threads. When more begin to run, it is measured at full speed at once.
inline constexpr double many_newcomers = 0.2;
/// Misses an instruction that are added to every count, so that a few do not matter in code that has almost none.
inline constexpr double negligible_misses = 0.002;
/// References over which a phase's signature is averaged.
inline constexpr double signature_memory = 3;
/// Under a cap, a phase's stall ratio and misses (share) may differ from the usual by this much, and by so many times
/// their mean deviation over so many windows.
inline constexpr double profile_tolerance = 0.04;
inline constexpr double profile_scatters = 5;
inline constexpr double profile_memory = 8;
/// How many phases a job may show at one time, and how many more than it has CPUs a node remembers.
inline constexpr std::size_t most_phases_at_once = 6;
inline constexpr std::size_t remembered_phases = 32;
/// Share of cycles. Work that stalls less follows the clock, unless it polls; and it does not poll if its first trial
/// loses this share of the fall in clock.
inline constexpr double stall_gate = 0.1;
inline constexpr double follows_clock = 0.75;
/// Samples. Where nothing hints at polling, that trial waits until it is no measurable part of the run.
inline constexpr std::int64_t polling_trial_age = 256;
/// Sigmas by which a thread must suffer more than the unluckiest of like threads would seem to.
inline constexpr double straggler_sigmas = 0.1;
/// A thread's lead over its phase is taken to scatter by this share until so many windows have shown it, and is
/// averaged over so many.
inline constexpr double first_lead_scatter = 0.025;
inline constexpr double least_straggler_windows = 6;
inline constexpr double straggler_memory = 1024;

/// Samples over which a job's changes are counted. It is unsteady beyond so many changes of phase, or if its rate
/// jumps by this share in this share of them.
inline constexpr double change_memory = 64;
inline constexpr double most_changes = 3.3;
inline constexpr double rate_jump = 0.07;
inline constexpr double most_jumps = 0.4;
/// Samples: a younger job's jumps are counted as if over so many. It is steady again below this share of the limits.
inline constexpr double least_change_memory = 16;
inline constexpr double calming = 0.5;
/// Log. A phase whose progress or power scatters more is a blend of several, and each of them counts as a change.
inline constexpr double most_steady_scatter = 0.035;
inline constexpr double most_steady_power_scatter = 0.12;
/// Samples: a job stays unsteady for at least this long, and twice as long after each relapse, up to the second.
inline constexpr std::int64_t first_unsteady_spell = 64;
inline constexpr std::int64_t longest_unsteady_spell = 4096;
/// Samples without work after which a job's threads must be seen at full speed again, and after which work outside
/// any job is taken for another program.
inline constexpr std::int64_t idle_gap = 4;
inline constexpr std::int64_t idle_spell = 100;

// ---- Estimator

/// Log: the scatter of a sample before any is seen, and the least that is believed.
inline constexpr double first_scatter = 0.01;
inline constexpr double least_scatter = 0.002;
/// The first guess of a long window's scatter, as a share of its samples'.
inline constexpr double window_scatter = 0.35;
/// The share of each surprise that lasts, because the level has drifted: at first, at least and at most.
inline constexpr double first_persistence = 0.06;
inline constexpr double least_persistence = 0.03;
inline constexpr double most_persistence = 0.8;
/// Windows over which scatter and persistence are learnt.
inline constexpr double scatter_memory = 32;
inline constexpr double persistence_memory = 40;
/// Sigmas beyond which a measurement is an outlier. A step's first one is checked harder, since if it were false the
/// step might never be tried again.
inline constexpr double outlier_sigmas = 4;
inline constexpr double first_outlier_sigmas = 2.2;
/// The share of the prior's variance that returns with each window, so that old trials fade.
inline constexpr double fading = 1e-7;

/// How an effect (log) is believed to grow with a step's depth, which is the log of full speed over its clock.
struct Shape {
  /// Standard deviations: of the slope, of the slope's change with depth, of sudden falls, and of each step alone.
  double slope;
  double bend;
  double fall;
  double step;
};
inline constexpr Shape progress_shape{.slope = 0.3, .bend = 0.35, .fall = 0, .step = 0.004};
/// Work that may be polling can lose anything from nothing to all, and is first taken to poll for this share.
inline constexpr Shape polling_shape{.slope = 0.5, .bend = 0.35, .fall = 0, .step = 0.004};
inline constexpr double expected_polling = 0.5;
/// Power falls suddenly where the firmware slows the uncore too.
inline constexpr Shape power_shape{.slope = 0.2, .bend = 0, .fall = 0.15, .step = 0.003};
/// Work can lose this multiple of the fall in clock, since the firmware may slow the uncore with the cores.
inline constexpr double beyond_the_clock = 1.25;
/// The expected slope of power, and the bend of progress in work that stalls.
inline constexpr double power_slope = -0.3;
inline constexpr double progress_bend = -0.15;

/// The uncore's slope of progress is expected to be minus the first, and minus the second for each share of stalls.
/// Bandwidth can fall off a cliff, as far as this (log).
inline constexpr double uncore_sensitivity = 0.05;
inline constexpr double uncore_stall_sensitivity = 0.25;
inline constexpr double deepest_cliff = -2;
inline constexpr Shape uncore_progress_shape{.slope = 0.15, .bend = 0.5, .fall = 0.02, .step = 0.003};
inline constexpr Shape uncore_power_shape{.slope = 0.25, .bend = 0, .fall = 0.15, .step = 0.003};
/// The share of the prior's doubt about the uncore's effect on progress that returns when the base changes. About power
/// all of it returns, since the firmware may have lowered the uncore with the cores.
inline constexpr double rebasing_doubt = 0.1;

/// Share of a window. One in which the clock was still on its way for longer is not learnt from: caps are written one
/// by one, and the threads that have theirs early or late would look like another phase.
inline constexpr double most_lateness = 0.06;
/// Windows on steps of the core clock for which one late cap there makes the uncore's count as late too.
inline constexpr int lag_memory = 256;
/// How often in a row a window that could not be used is repeated.
inline constexpr int most_repeats = 4;
/// Shares: how much a measured clock wobbles, and by how much two must differ for a mix of them to be told.
inline constexpr double clock_noise = 0.01;
inline constexpr double clock_resolution = 0.03;
/// A clock this many times its cap is ignoring it.
inline constexpr double ignored_cap = 1.15;

/// For a node without a meter of its own, and for sockets without one.
inline constexpr Power usual_platform_per_socket = watts(50);
inline constexpr Power usual_socket_power = watts(150);
/// Samples from one that power is learnt from to the next, while a steady job follows its plan.
inline constexpr std::int64_t metering_period = 4;
/// Samples over which the platform's power is averaged, since a node's meter lags behind the sockets'.
inline constexpr double platform_memory = 32;

// ---- Budget

/// A step's price is its expected loss and a margin, so that an error of this many sigmas overruns the budget by no
/// more than this share of time.
inline constexpr double risk_sigmas = 2.3;
inline constexpr double tolerated_overrun = 0.008;
/// Windows for which past charges follow the estimates, and over which a phase's sudden ends are counted.
inline constexpr double revision_memory = 1024;
inline constexpr double exit_memory = 256;
/// The balance is evened out over this share of the job's age, within so many windows. Doing it slowly keeps nodes
/// whose estimates differ a little on the same plan.
inline constexpr double horizon_share = 0.4;
inline constexpr double least_horizon = 16;
inline constexpr double most_horizon = 256;
/// Savings are limited to what the budget earns in this share of the job's age, or in so many samples, or to one
/// trial's funds, and are spent no faster than this multiple of the budget. So no stretch of a job is much slower than
/// its user allowed.
inline constexpr double savings_share = 0.2;
inline constexpr double least_savings = 48;
inline constexpr double fastest_spending = 1.5;
/// Samples' worth of budget that may be borrowed, which pays for the first trials.
inline constexpr double overdraft = 20;
/// Nodes that cannot see what the others cost their job each spend only this share of the budget.
inline constexpr double blind_share = 0.8;
/// Windows of lost time that a phase may put into trials; what each window adds to that, in a steady and an unsteady
/// job; and the share of the budget that it adds once caps save this share of energy.
inline constexpr double trial_funds = 0.5;
inline constexpr double steady_trial_income = 2e-4;
inline constexpr double unsteady_trial_income = 1.5e-3;
inline constexpr double trial_share = 0.2;
inline constexpr double clear_saving = 0.01;

// ---- Planner

/// Sigmas: by which a saving must stand out from noise, that count against a step in a plan, and that count for it
/// in the choice of a trial.
inline constexpr double significance = 1.5;
inline constexpr double significance_in_step = 2.5;
inline constexpr double caution = 0.15;
inline constexpr double optimism = 1.5;
/// Shares of energy: what each share of lost time must save, and what a trial or a wider pair of steps must promise.
inline constexpr double least_return = 0.02;
inline constexpr double least_gain = 2e-3;
/// How many steps beyond the slowest tried a trial may go, and the share of its window that it may be feared to lose:
/// so many times the budget, and this much more.
inline constexpr std::size_t trial_reach = 3;
inline constexpr double trial_risk_budgets = 4;
inline constexpr double trial_risk = 0.05;
/// A step that has this share of a plan's time needs no trial.
inline constexpr double self_measuring_share = 0.1;
/// Share of the budget by which the allowance must move before the plan is made anew.
inline constexpr double replanning_change = 0.25;

/// Shares of energy: what the uncore saves for a share of time, which the base must beat; and what a new base must
/// gain.
inline constexpr double uncore_return = 1;
inline constexpr double least_rebasing_gain = 0.01;
/// The share of the core clock's saving that may be the firmware's lowering of the uncore. A trial of the uncore must
/// promise that much more.
inline constexpr double knob_overlap = 0.6;
/// The share of the allowance by which two settings may differ that a parallel job with both knobs shares time between.
inline constexpr double widest_pair_in_step = 0.5;
/// Windows: how many in a row a job asks for a step of the uncore in vain, and how often it starts to ask anew.
inline constexpr int most_uncore_refusals = 24;
inline constexpr std::int64_t uncore_retry_period = 512;

/// Windows: every so many, all nodes of a job take a reference; and up to this age, trials may follow one another.
inline constexpr std::int64_t frame = 32;
inline constexpr std::int64_t youth = 24;
/// Windows by which a steady job's frame may be turned.
inline constexpr double frame_turn = 8;
/// How often a younger phase is measured at full speed.
struct Cadence {
  /// References before the first trial.
  std::int64_t first_references;
  /// The windows from one to the next are about this share of the phase's age, but no fewer than this.
  double age_share;
  std::int64_t shortest_period;
};
inline constexpr Cadence steady_cadence{.first_references = 2, .age_share = 1.34, .shortest_period = 8};
inline constexpr Cadence unsteady_cadence{.first_references = 3, .age_share = 0.18, .shortest_period = 4};
/// After a window that did not fit, a steady job's references thin out so many times more slowly than at its start.
inline constexpr std::int64_t surprise_slowness = 6;
/// Samples in an unsteady job's first windows and in its longest. They double once it has run for so many.
inline constexpr std::int64_t shortest_window = 32;
inline constexpr std::int64_t longest_window = 64;
inline constexpr std::int64_t windows_before_doubling = 24;
/// The share of a long window's samples that must have been seen.
inline constexpr double whole_window = 0.7;
/// In a long window, a sample is quiet below these shares of the usual misses a second and misses for the same work.
/// "Usual" is the mean over so many samples.
inline constexpr double quiet_traffic = 0.93;
inline constexpr double quiet_intensity = 0.97;
inline constexpr double traffic_memory = 512;

// ---- Survey

/// The share of a job's time that a survey may spend. It promises 0.5%, and the rest is for errors in what it is
/// charged.
inline constexpr double survey_budget = 0.004;
/// Share of a window. A trial waits until the job has earned all that it could lose, or this much.
inline constexpr double survey_reserve = 0.4;
/// Windows from one trial to the next, in a steady and an unsteady job. From this age on, they are so many times more.
inline constexpr std::int64_t survey_period = 16;
inline constexpr std::int64_t unsteady_survey_period = 8;
inline constexpr std::int64_t survey_maturity = 2048;
inline constexpr std::int64_t mature_survey_factor = 4;
/// Share of a window. A parallel job loses what its worst node does, so it has one trial a frame, of at most this loss.
inline constexpr double survey_loss_in_step = 0.14;

// ---- Pace

/// Samples without a change after which fewer are taken: on an idle node, and under work.
inline constexpr std::int64_t idle_calm = 100;
inline constexpr std::int64_t steady_calm = 600;
/// What counts as a change in the node's stall ratio, or in the share of time that its threads run.
inline constexpr double calm_change = 0.1;
/// Ticks from one sample to the next then. Under caps, lost counters must still show within three.
inline constexpr int idle_stride = 10;
inline constexpr int uncapped_stride = 4;
inline constexpr int capped_stride = 2;

// ---- Power limit

/// Shares of the limit: the power that is aimed at, and how far from it the caps stay as they are.
inline constexpr double limit_aim = 0.985;
inline constexpr double limit_deadband = 0.015;
/// The share of an error that one sample corrects, if power falls in proportion to the clock: where counters show that
/// the last caps have arrived, where nothing does, and where only the node's slow meter tells the power.
inline constexpr double limit_gain = 0.55;
inline constexpr double blind_limit_gain = 0.3;
inline constexpr double slow_limit_gain = 0.15;
/// What lowering the uncore saves, as a share of what lowering its cores by as much does.
inline constexpr double uncore_power_weight = 0.4;
/// Work that loses e times as much from a lower clock keeps a clock that is higher by this (log). The time lost for a
/// watt saved is then about equal, since a core's power follows the cube of its clock.
inline constexpr double limit_precedence = 1.0 / 3;
/// The share of time that any work is taken to follow the clock, and the samples over which that share is averaged.
inline constexpr double least_sensitivity = 0.05;
inline constexpr double sensitivity_memory = 8;
/// The rise in following the clock that shows the work to be no longer the one that the policy chose its caps for.
inline constexpr double sensitivity_jump = 0.3;
/// Samples: from one sharing out of a steady limit to the next; without a reading before the meter is lost; and over
/// the limit by `limit_tolerance` (share) at the floor before it is unreachable.
inline constexpr std::int64_t resharing_period = 32;
inline constexpr int meter_patience = 16;
inline constexpr int floor_patience = 8;
inline constexpr double limit_tolerance = 0.02;

}  // namespace ecos::tuning
