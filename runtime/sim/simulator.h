/* The simulator's front door: compile code for a model, then run it. One Simulator serves one
 * thread, and keeps its memory from block to block. Start from one that is all zeros. */
#ifndef MCA_SIMULATOR_H
#define MCA_SIMULATOR_H

#include "observe/observer.h"
#include "pipeline/source.h"
#include "tuned/rules.h"
#include "llvm/rules.h"

typedef struct {
  Program program;
  LlvmBuilder llvm;
  TunedBuilder tuned;
  Pipeline pipeline;
} Simulator;

typedef struct {
  int64_t total_cycles;
  double cycles_per_iteration;
} Outcome;

/* `code` must not be empty. */
Status simulator_compile(Simulator *simulator, const Model *model, Code code,
                         const Settings *settings);

/* Each runs what was last compiled. The first finds only the total cycles, the second only the
 * steady state, and the third both. `observer` may be null. */
Status simulator_time(Simulator *simulator, const Settings *settings, Observer *observer,
                      Interrupt interrupt, Outcome *outcome);
Status simulator_settle(Simulator *simulator, Interrupt interrupt, Outcome *outcome);
Status simulator_run(Simulator *simulator, const Settings *settings, Observer *observer,
                     Interrupt interrupt, Outcome *outcome);

/* Runs what was last compiled once, as `source` hands it over. */
Status simulator_follow(Simulator *simulator, StepSource *source, Interrupt interrupt);

void simulator_free(Simulator *simulator);

#endif
