/* A block of code, compiled for the pipeline.
 *
 * The block repeats, and which write feeds which read never depends on timing. So renaming is done
 * once, ahead of time: a program is a list of steps whose dependencies are fixed distances. A step
 * is an instruction under LLVM's rules and a micro-op under ours. The first iterations may differ
 * from the rest, so the list is a prologue followed by a lap that repeats. */
#ifndef MCA_PROGRAM_H
#define MCA_PROGRAM_H

#include "bits.h"
#include "model.h"
#include "vector.h"

/* Something that can hold code back, and that a what-if run can lift. */
typedef enum {
  LIFT_NONE = 0,
  LIFT_FRONT_END = 1, /* fetch and decode */
  LIFT_WIDTH = 2,     /* rename and retire */
  LIFT_PORTS = 4,
  LIFT_REGISTERS = 8, /* dependencies through registers */
  LIFT_MEMORY = 16,   /* dependencies through memory */
  LIFT_WINDOW = 32,   /* reorder buffer, schedulers, register files, load and store queues */
} Limit;
SHARED_FLAGS(Limit, LIFT_);

/* What is known of one execution of an instruction beyond its bytes. */
typedef struct {
  uint32_t store; /* one more than the instruction whose store it loads; 0 for none */
  int16_t offset; /* of the load, from the start of that store */
  uint16_t load_size, store_size;
  bool steady;   /* the load read the same store when it last read any */
  bool uncached; /* the micro-op cache lacked it */
} Sighting;

/* Settings in llvmplug/machine/simulation.py says what each means. */
typedef struct {
  int64_t iterations;
  int dispatch_width, load_queue, store_queue, register_file_size, call_latency, load_latency;
  int micro_op_queue, decoder_throughput;
  int lifted; /* LIFT_* */
  bool loop, no_alias, plain;
  uint64_t free_ports;
  const uint8_t *broken; /* a flag for each instruction, or NULL */
  /* One for each instruction if the code is a stretch of a real run, and so is run only once. */
  const Sighting *sightings;
} Settings;

/* How the caller knows the mode in which an instruction runs. */
typedef enum {
  GIVEN_NOT,
  GIVEN_BY_COMMENT,
  GIVEN_BY_TEXT, /* set by the last instruction above it in the file, which is llvm-mca's rule */
  GIVEN_BY_FLOW, /* set alike on every way to it through its function */
} Given;
SHARED_ENUM(Given, GIVEN_);

/* An instruction in its place. */
typedef struct {
  Instruction instruction;
  uint64_t address;
  CodeMode mode;
  uint8_t given;   /* Given; without it, the mode follows from the code itself */
  int32_t latency; /* one more than what stands in for the model's; 0 for none */
} Placed;

typedef struct {
  const Placed *items;
  size_t count;
} Code;

typedef enum { DONE, UNSUPPORTED, OUT_OF_MEMORY, INTERRUPTED } Status;

/* The window: every finite store of entries that dispatch draws on. Each is a counter in a lane of
 * a vector, so that one subtraction tests them all. */
typedef int16_t Lanes __attribute__((vector_size(16)));
enum { LANES = 8, MAX_LANE_VECTORS = 10, LARGEST_WINDOW = 4096 };

typedef struct {
  Lanes needed, taken, freed_at_issue, freed_at_retire;
} Demand;

/* What a lane counts: one of these, or POOL_BUFFER plus a resource, POOL_FILE plus a file, or
 * POOL_INTAKE plus a scheduler. An intake is filled again each cycle. */
enum {
  POOL_REORDER_BUFFER,
  POOL_LOAD_QUEUE,
  POOL_STORE_QUEUE,
  POOL_STEPS,
  POOL_FILE,
  POOL_INTAKE = POOL_FILE + MAX_REGISTER_FILES,
  POOL_BUFFER = POOL_INTAKE + MAX_SCHEDULERS,
  POOL_COUNT = POOL_BUFFER + MAX_RESOURCES,
};

typedef enum {
  EDGE_REGISTER,
  EDGE_MEMORY,
  EDGE_LOAD_GROUP, /* holds only if the load belongs to the latest group; see memory_order.c */
  EDGE_ORDER,      /* may issue once the producer has issued */
  EDGE_INTERNAL,   /* between micro-ops of one instruction */
} EdgeKind;

/* A step may issue `delay` cycles (often negative) after the step `distance` before it is done. */
typedef struct {
  int32_t delay;
  uint16_t distance;
  uint16_t boost; /* what the producer's priority gains while this step waits for it */
  uint16_t reg;
  uint8_t kind;
  uint8_t operand; /* edges of one read share it */
} Edge;

/* An edge, seen from its producer. */
typedef struct {
  int32_t delay;
  uint32_t distance;
} Wake;

enum {
  STEP_ENDS_LAP = 1,
  STEP_ENDS_GROUP = 2,
  STEP_INSTANT = 4,      /* needs no port and no time, so it completes at dispatch if it can */
  STEP_GROUPED_LOAD = 8, /* see memory_order.c */
  STEP_ENDS_LOADS = 16,  /* likewise */
  STEP_LATE_READ = 32,   /* has an edge with LLVM's negative ReadAdvance */
  STEP_BEGINS_GROUP = 64,
  STEP_RETIRES_OUT_OF_ORDER = 128,
};

/* The front end earns this much credit a cycle. It divides by the usual periods of decoding. */
enum { CYCLE_CREDIT = 1680 };

/* Marks the choices of a load, whose ports simply alternate. */
enum { ALTERNATE_PORTS = 1 << 30 };
SHARED_NUMBER(ALTERNATE_PORTS);

/* Only this many of a core's first ports can be chosen at dispatch. */
enum { BOUND_PORTS = 16 };
SHARED_NUMBER(BOUND_PORTS);

/* Result buses are booked this many cycles ahead, for this many of the first ports. */
enum { BUS_HORIZON = 8, BUS_PORTS = 8 };
SHARED_NUMBER(BUS_PORTS);

/* A follower shares the dispatch slot of the step before it. */
enum { FOLLOWER = INT16_MIN };

typedef struct Step {
  /* These four are set once the program is finished, since its arrays move until then. */
  const struct Step *next;
  const Demand *demand;
  const Edge *edges;
  const Wake *wakes;
  uint32_t first_edge, first_wake;
  int32_t latency;
  int32_t fetch_cost;    /* in credit */
  uint32_t port_choices; /* if not 0, dispatch binds the step to one of these ports */
  uint16_t edge_count;
  uint16_t queue; /* ready steps with the same usage wait in one queue */
  int16_t slots_needed, slots_taken;
  uint8_t retire_slots;
  uint8_t flags;     /* STEP_* */
  uint8_t bus_cycle; /* if not 0, it needs the result bus of its port this long after it issues */
} Step;

typedef enum { PART_MAIN, PART_LOAD, PART_UPDATE, PART_STORE, PART_OTHER } Part;
enum { MOVE_CANDIDATE = 4, MOVE_ELIMINATED = 1, MOVE_OF_ZERO = 2, MOVE_SWAP = 8 };

/* What only reports and the in-order pipeline need of a step. */
typedef struct {
  uint64_t buffers;
  uint32_t instruction;
  int32_t first_write_back;
  uint16_t usage;
  uint8_t part; /* Part */
  uint8_t move, move_file;
  uint8_t registers[MAX_REGISTER_FILES];
} StepDetail;

typedef enum {
  NOTE_ZERO_IDIOM = 1 << 8, /* below these, the opcode's flags */
  NOTE_ELIMINATED = 1 << 9,
  NOTE_FUSED_WITH_NEXT = 1 << 10,
  NOTE_FAILED_FORWARDING = 1 << 11,
  NOTE_ASSUMED_NO_ALIAS = 1 << 12,
  NOTE_GUESSED = 1 << 13,
} NoteFlag;
SHARED_FLAGS(NoteFlag, NOTE_);

/* What reports say of an instruction. */
typedef struct {
  int32_t timing, flags, micro_ops, latency;
} Note;
SHARED_ROW(Note, 16);

typedef struct {
  const Model *model;
  Vector(Step) steps;
  Vector(StepDetail) details;
  Vector(Demand) demands; /* `lane_vectors` for each step */
  Vector(Edge) edges;
  Vector(Wake) wakes;
  Vector(Note) notes;
  Vector(uint16_t) queue_usages, queue_of_usage;
  size_t lap_start, steps_per_iteration;
  size_t unsupported; /* the instruction, when building or running fails with UNSUPPORTED */

  bool tuned, has_wakes;
  int width, retire_width;
  int micro_op_queue, decoder_throughput; /* as in Settings */
  int credit_limit;                       /* 0 if the front end never holds anything back */
  uint64_t free_ports;
  uint64_t groups;                 /* that some step uses */
  uint32_t port_demand[MAX_PORTS]; /* tuned: how much the steps want each, sharing evenly */
  uint16_t port_queues[MAX_PORTS]; /* for steps with port choices */
  unsigned ring_size;              /* a power of two above the window and every distance */
  unsigned longest_distance;
  int32_t longest_delay;

  unsigned lane_count, lane_vectors;
  int8_t lane_of_pool[POOL_COUNT]; /* -1: unlimited */
  Lanes window[MAX_LANE_VECTORS];
  Lanes intakes[MAX_LANE_VECTORS]; /* all ones in the lanes of intakes */
} Program;

/* To build a program: begin; limit the pools; add each step, with its demands and edges; finish. */
bool program_begin(Program *program, const Model *model, const Settings *settings,
                   size_t instructions, unsigned steps_per_slot);
void program_limit(Program *program, unsigned pool, int size);
bool program_reserve(Program *program, size_t steps, size_t edges);
Step *program_add_step(Program *program, size_t instruction, unsigned usage, int latency);
bool program_finish(Program *program, const Settings *settings, size_t lap_start);
/* Lists each step's consumers, which only a run with queues needs. False if memory is short. */
bool program_link_consumers(Program *program);
void program_free(Program *program);

/* The queue for steps with `usage`. */
uint16_t program_queue(Program *program, unsigned usage);

/* The newest step needs `needed` entries of a pool to dispatch, and keeps `taken` of them. */
INLINE void program_demand(Program *program, unsigned pool, int needed, int taken) {
  int lane = program->lane_of_pool[pool];
  if (lane < 0)
    return;
  unsigned vector = (unsigned)lane / LANES, at = (unsigned)lane % LANES;
  Demand *demand = &program->demands.items[program->demands.count - program->lane_vectors + vector];
  demand->needed[at] = (int16_t)smaller(demand->needed[at] + needed, program->window[vector][at]);
  demand->taken[at] += (int16_t)taken;
  if (pool >= POOL_BUFFER)
    demand->freed_at_issue[at] += (int16_t)taken;
  else if (pool < POOL_INTAKE)
    demand->freed_at_retire[at] += (int16_t)taken;
}

/* Adds an edge to the newest step, unless the producer is too far back to matter. */
INLINE void program_add_edge(Program *program, size_t distance, Edge edge) {
  if (distance >= program->ring_size)
    return;
  edge.distance = (uint16_t)distance;
  PUSH(program->edges) = edge;
  program->steps.items[program->steps.count - 1].edge_count++;
}

INLINE const StepDetail *detail_of(const Program *program, const Step *step) {
  return &program->details.items[step - program->steps.items];
}

#endif
