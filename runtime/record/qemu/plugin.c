/* A plugin for QEMU's user mode that keeps the rules of the board. It is a library of its own.
 *
 * Plugins of older QEMUs cannot read registers, so a frame here is a depth of calls, kept by a
 * shadow stack. Distributions ship no header for plugins, so the few functions that we use are
 * declared here; they are the same from QEMU 4.2 to 10. */
#ifdef __linux__
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "mailbox.h"
#include "sim/trace/stream.h"
#include "vector.h"

#define EXPORTED __attribute__((visibility("default")))
#define FROM_QEMU __attribute__((weak, visibility("default")))

enum { NO_REGISTERS = 0, LOADS_AND_STORES = 3 };
typedef void OnCall(uint64_t, unsigned, int64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                    uint64_t, uint64_t, uint64_t);
FROM_QEMU void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, void *));
FROM_QEMU void qemu_plugin_register_vcpu_syscall_cb(uint64_t, OnCall *);
FROM_QEMU void qemu_plugin_register_vcpu_insn_exec_cb(void *, void (*)(unsigned, void *), int,
                                                      void *);
FROM_QEMU void qemu_plugin_register_vcpu_mem_cb(void *,
                                                void (*)(unsigned, uint32_t, uint64_t, void *), int,
                                                int, void *);
FROM_QEMU size_t qemu_plugin_tb_n_insns(const void *);
FROM_QEMU void *qemu_plugin_tb_get_insn(const void *, size_t);
FROM_QEMU uint64_t qemu_plugin_insn_vaddr(const void *);
FROM_QEMU void *qemu_plugin_insn_haddr(const void *);
FROM_QEMU size_t qemu_plugin_insn_size(const void *);
FROM_QEMU bool qemu_plugin_mem_is_store(uint32_t);
FROM_QEMU void *qemu_plugin_scoreboard_new(size_t);

/* QEMU 9 brought scoreboards, and refuses version 1. Those before it refuse any other. */
EXPORTED int qemu_plugin_version;
__attribute__((constructor)) static void choose_version(void) {
  qemu_plugin_version = qemu_plugin_scoreboard_new ? 2 : 1;
}

typedef struct {
  Planned planned;
  PlannedHook hooks[];
} PlannedBlock;

typedef struct {
  uint64_t address, function;
} Return;

typedef struct {
  uint64_t *words; /* of the block that it is in, if that is traced */
  Vector(Return) returns;
  const Planned *last;
  uint64_t limit, frames[MOST_WATCHES];
} Guest;

enum { TOP_FRAME = 1 << 30 };

/* QEMU's callbacks can reach nothing else. */
static char *board;
static Header *header;
static Watch *watches;
static Mailbox *mailbox;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Guest *followed, *last_followed;
static pid_t recorder;
static bool is_off, has_threads;
static __thread Guest *self;

static void switch_off(void) { is_off = true; }

static void ask(Question question) {
  mailbox->question = question;
  sem_post((sem_t *)mailbox->asked);
  for (struct timespec until; !is_off; is_off = getppid() != recorder) {
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec++;
    if (!sem_timedwait((sem_t *)mailbox->answered, &until))
      break;
  }
  is_off |= header->pace == PACE_FREE;
}

static uint64_t *append(uint64_t first, unsigned more) {
  uint64_t *words = (uint64_t *)(board + header->cursor);
  words[0] = first;
  memset(words + 1, 0, more * sizeof *words);
  header->cursor += (1 + more) * sizeof *words;
  return words;
}

static void follow_self(void) {
  if (last_followed != self && header->pace == PACE_TRACE)
    append(stream_word(TAG_GAP, GAP_NATIVE), 0);
  followed = last_followed = self;
  for (uint64_t region = 0; region < header->watch_count; region++)
    watches[region].frame = self->frames[region];
}

static void enter(uint32_t region, uint64_t frame) {
  Watch *watch = &watches[region];
  self->frames[region] = frame;
  self->limit = frame < self->limit ? frame : self->limit;
  bool is_wanted = ++watch->entries >= watch->wanted && watch->wanted;
  if (is_wanted && followed != self && !mailbox->is_busy)
    follow_self();
  if (followed != self)
    return;
  watch->frame = frame;
  watch->stops = is_wanted;
  if ((watch->logged = is_wanted || header->pace == PACE_TRACE))
    append(stream_word(TAG_ENTER, region), 0);
  if (is_wanted)
    ask(ASK_PACE);
}

static void leave(uint32_t region) {
  Watch *watch = &watches[region];
  self->frames[region] = 0;
  if (followed != self)
    return;
  watch->frame = 0;
  if (watch->logged)
    append(stream_word(TAG_LEAVE, region), 0);
  if (watch->stops)
    ask(ASK_PACE);
}

/* A return goes back to its call. An exception or longjmp lands in a function that made one. */
static void unwind(const Planned *block) {
  const Planned *last = self->last;
  size_t at = self->returns.count;
  if (last->ending == ENDS_RETURNING)
    while (at && self->returns.items[at - 1].address != block->address)
      at--;
  if ((!at || last->ending == ENDS_JUMPING) && block->function != last->function &&
      block->function != block->address)
    for (at = self->returns.count; at && self->returns.items[at - 1].function != block->function;)
      at--;
  else if (last->ending == ENDS_JUMPING)
    at = 0;
  self->returns.count = at ? at - 1 : self->returns.count;
}

static void pass_hooks(const PlannedBlock *block) {
  uint64_t frame = TOP_FRAME - self->returns.count;
  if (frame > self->limit) {
    self->limit = UINT64_MAX;
    for (uint32_t region = 0; region < header->watch_count; region++)
      if (self->frames[region] && self->frames[region] < frame)
        leave(region);
      else if (self->frames[region] && self->frames[region] < self->limit)
        self->limit = self->frames[region];
  }
  for (const PlannedHook *hook = block->hooks; hook < block->hooks + block->planned.hook_count;
       hook++)
    if (hook->enters && !self->frames[hook->region])
      enter(hook->region, frame);
    else if (!hook->enters && self->frames[hook->region] && frame >= self->frames[hook->region])
      leave(hook->region);
}

static void run_followed(const Planned *block) {
  int64_t *counter = (int64_t *)(board + COUNTERS_AT) + block->block;
  if ((header->pace == PACE_TRACE ? header->fuel : *counter) >= 0)
    ask(ASK_PACE);
  if (is_off)
    return;
  if (header->pace == PACE_TRACE) {
    header->fuel += block->length;
    self->words = append(block->block, block->words);
  } else {
    ++*counter;
  }
}

static void on_block(unsigned vcpu, void *data) {
  const PlannedBlock *block = data;
  const Planned *planned = &block->planned;
  (void)vcpu;
  if (!self && !is_off) {
    is_off = !(self = calloc(1, sizeof *self));
    has_threads = last_followed;
  }
  if (is_off)
    return;
  self->words = NULL;
  if (self->last && self->last->ending >= ENDS_RETURNING)
    unwind(planned);
  bool hooked = planned->hook_count || TOP_FRAME - self->returns.count > self->limit;
  if (hooked || followed == self || !followed) {
    bool locks = has_threads;
    if (locks)
      pthread_mutex_lock(&lock);
    if (!followed)
      follow_self();
    if (hooked)
      pass_hooks(block);
    if (followed == self)
      run_followed(planned);
    if (locks)
      pthread_mutex_unlock(&lock);
  }
  if (planned->ending == ENDS_CALLING && RESERVE(self->returns, 1))
    PUSH(self->returns) = (Return){planned->end, planned->function};
  self->last = planned;
}

/* A wide access comes in pieces, of which the first has its address. */
static void on_access(unsigned vcpu, uint32_t kind, uint64_t address, void *data) {
  (void)vcpu;
  unsigned word = (uintptr_t)data >> (qemu_plugin_mem_is_store(kind) ? 16 : 0) & 0xFFFF;
  if (!is_off && self && self->words && word && !self->words[word])
    self->words[word] = address;
}

static void on_system_call(uint64_t id, unsigned vcpu, int64_t number, uint64_t a, uint64_t b,
                           uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h) {
  (void)id, (void)vcpu, (void)number, (void)a, (void)b, (void)c, (void)d, (void)e, (void)f, (void)g,
      (void)h;
  if (is_off || followed != self)
    return;
  pthread_mutex_lock(&lock);
  if (followed == self && header->pace == PACE_TRACE)
    append(stream_word(TAG_GAP, GAP_KERNEL), 0);
  if (mailbox->takes_turns)
    followed = NULL;
  pthread_mutex_unlock(&lock);
}

static void on_translation(uint64_t id, void *translation) {
  size_t count = qemu_plugin_tb_n_insns(translation);
  (void)id;
  if (is_off || !count || count > MOST_PLANNED)
    return;
  pthread_mutex_lock(&lock);
  mailbox->count = count;
  mailbox->size = 0;
  for (size_t i = 0; i < count; i++) {
    const void *instruction = qemu_plugin_tb_get_insn(translation, i);
    mailbox->plan[i].address = qemu_plugin_insn_vaddr(instruction);
    mailbox->size += qemu_plugin_insn_size(instruction);
    if (!i)
      mailbox->host_address = (uintptr_t)qemu_plugin_insn_haddr(instruction);
  }
  ask(ASK_PLAN);
  const PlannedHook *hooks = mailbox->hooks;
  for (size_t i = 0; i < count && !is_off; i++) {
    void *instruction = qemu_plugin_tb_get_insn(translation, i);
    const Planned *planned = &mailbox->plan[i];
    size_t size = planned->hook_count * sizeof *hooks;
    PlannedBlock *block = planned->length ? malloc(sizeof *block + size) : NULL;
    if (block) {
      block->planned = *planned;
      memcpy(block->hooks, hooks, size);
      qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_block, NO_REGISTERS, block);
    }
    hooks += planned->hook_count;
    uintptr_t words = planned->load_word | (uintptr_t)planned->store_word << 16;
    if (words)
      qemu_plugin_register_vcpu_mem_cb(instruction, on_access, NO_REGISTERS, LOADS_AND_STORES,
                                       (void *)words);
  }
  pthread_mutex_unlock(&lock);
}

/* Its one argument is "board=PATH". */
EXPORTED int qemu_plugin_install(uint64_t id, const void *info, int count, char **arguments) {
  const char *path = count == 1 ? strchr(arguments[0], '=') : NULL;
  int file = path ? open(path + 1, O_RDWR) : -1;
  (void)info;
  board = mmap(NULL, BOARD_BYTES + sizeof *mailbox, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (board == MAP_FAILED)
    return -1;
  close(file);
  header = (Header *)board;
  watches = (Watch *)(board + WATCHES_AT);
  mailbox = (Mailbox *)(board + BOARD_BYTES);
  recorder = getppid();
  pthread_atfork(NULL, NULL, switch_off);
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_vcpu_syscall_cb(id, on_system_call);
  return 0;
}
#endif
