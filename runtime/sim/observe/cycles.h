/* What the observer does at fixed points of every cycle. The pipeline calls these. */
#ifndef MCA_CYCLES_H
#define MCA_CYCLES_H

#include "records.h"

void observe_cycle_start(Pipeline *pipeline);
void observe_dispatch_start(Pipeline *pipeline);
void observe_cycle_end(Pipeline *pipeline, Delay delay);
void observe_in_order_start(Pipeline *pipeline);
void observe_in_order_end(Pipeline *pipeline, Hazard hazard);

#endif
