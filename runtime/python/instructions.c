/* Decoding code into the Instructions of machine/instruction.py. */
#include "tuples.h"

enum { PAGE_BYTES = 4096, MOST_REGISTERS = 256 };
/* The fields of machine/decoder.py's _Opcode. */
enum { NAME, DEFINITIONS, VECTOR_BITS, ELEMENT_BITS, IMPLICIT_READS, IMPLICIT_WRITES };

/* What machine/decoder.py's _Vocabulary holds, and then the instruction in hand. */
typedef struct {
  PyObject *handle, *architecture, *registers, *wholes, *opcodes, *flows;
  PyObject *instruction_type, *access_type, *update_type, *linear_type;
  uint64_t address;
  Instruction decoded;
  Effects effects;
} Reader;

static PyObject *register_name(const Reader *reader, int64_t number) {
  return Py_XNewRef(PyList_GetItem(reader->registers, (Py_ssize_t)number));
}

static PyObject *operand(const void *context, size_t i) {
  const Reader *reader = context;
  int64_t value = reader->decoded.operands[i];
  return is_register(&reader->decoded, (unsigned)i) ? register_name(reader, value)
                                                    : PyLong_FromLongLong(value);
}

static PyObject *linear(const Reader *reader, Linear value, bool is_relative, uint64_t origin) {
  return TUPLE(reader->linear_type, register_name(reader, value.base),
               register_name(reader, value.index), PyLong_FromLong(value.scale),
               is_relative ? PyLong_FromUnsignedLongLong(origin + (uint64_t)value.offset)
                           : PyLong_FromLongLong(value.offset));
}

static PyObject *data_access(const void *context, size_t i) {
  const Reader *reader = context;
  const Access *a = &reader->effects.accesses[i];
  return TUPLE(reader->access_type, linear(reader, a->address, a->pc_relative, reader->address),
               PyLong_FromLong(a->size), PyBool_FromLong(a->loads), PyBool_FromLong(a->stores),
               register_name(reader, a->segment), PyBool_FromLong(a->pc_relative),
               PyBool_FromLong(a->opaque));
}

static PyObject *update(const void *context, size_t i) {
  const Reader *reader = context;
  const Update *u = &reader->effects.updates[i];
  uint64_t origin = reader->address - (u->from_page ? reader->address % PAGE_BYTES : 0);
  return TUPLE(reader->update_type, register_name(reader, u->target),
               linear(reader, u->value, u->pc_relative || u->from_page, origin),
               PyBool_FromLong(u->pc_relative));
}

typedef struct {
  PyObject *items[MOST_REGISTERS];
  size_t count;
} Names;

/* Python interns the names, so equal ones are the same object. */
static void add_names(Names *names, PyObject *tuple) {
  for (Py_ssize_t i = 0, count = PyTuple_Size(tuple); i < count; i++) {
    PyObject *name = field(tuple, i);
    size_t at = 0;
    while (at < names->count && names->items[at] != name)
      at++;
    if (at == names->count && at < MOST_REGISTERS)
      names->items[names->count++] = Py_NewRef(name);
  }
}

/* The widest registers that it writes, or else those that it reads. */
static PyObject *registers_used(const Reader *reader, PyObject *opcode, bool written) {
  Names names;
  names.count = 0;
  uint64_t definitions = BIT(number_field(opcode, DEFINITIONS)) - 1;
  FOR_BITS(i, reader->decoded.register_operands & (written ? definitions : ~definitions))
    add_names(&names, field(reader->wholes, (Py_ssize_t)reader->decoded.operands[i]));
  add_names(&names, field(opcode, written ? IMPLICIT_WRITES : IMPLICIT_READS));
  return new_tuple(NULL, names.items, names.count);
}

static PyObject *instruction(const Reader *reader, const uint8_t *code) {
  const Effects *effects = &reader->effects;
  PyObject *number = PyLong_FromLong(reader->decoded.opcode);
  PyObject *opcode = number ? PyObject_GetItem(reader->opcodes, number) : NULL;
  if (!opcode) {
    Py_XDECREF(number);
    return NULL;
  }
  PyObject *made = TUPLE(
      reader->instruction_type, Py_NewRef(reader->architecture),
      PyLong_FromUnsignedLongLong(reader->address),
      PyBytes_FromStringAndSize((const char *)code, reader->decoded.length), number,
      Py_NewRef(field(opcode, NAME)), tuple_of(reader->decoded.operand_count, operand, reader),
      Py_NewRef(field(reader->flows, effects->flow)),
      is_direct(effects->flow)
          ? PyLong_FromUnsignedLongLong(reader->address + (uint64_t)effects->target)
          : Py_NewRef(Py_None),
      tuple_of(effects->access_count, data_access, reader),
      tuple_of(effects->update_count, update, reader), registers_used(reader, opcode, false),
      registers_used(reader, opcode, true), Py_NewRef(field(opcode, VECTOR_BITS)),
      Py_NewRef(field(opcode, ELEMENT_BITS)), Py_NewRef(Py_None), Py_NewRef(Py_None));
  Py_DECREF(opcode);
  return made;
}

/* The instructions up to the first bytes that are none, and where those are. With `alone`, only the
 * first, which may be a lone prefix. */
static PyObject *decode_instructions(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Reader r;
  Py_buffer code;
  unsigned long long address;
  int alone;
  if (!PyArg_ParseTuple(arguments, "(OOOOOOOOOO)y*Kp", &r.handle, &r.architecture, &r.registers,
                        &r.wholes, &r.opcodes, &r.flows, &r.instruction_type, &r.access_type,
                        &r.update_type, &r.linear_type, &code, &address, &alone))
    return NULL;
  const Decoder *decoder = decoder_of(r.handle);
  const uint8_t *bytes = code.buf;
  size_t offset = 0, size = (size_t)code.len;
  PyObject *list = decoder ? PyList_New(0) : NULL;
  while (list && offset < size && !(alone && offset) &&
         (alone ? decode_statement : decode_instruction)(decoder, bytes + offset, size - offset,
                                                         &r.decoded)) {
    r.address = address + offset;
    decode_effects(decoder, &r.decoded, &r.effects);
    r.effects.flow =
        (uint8_t)decode_flow_within(decoder, &r.decoded, bytes, offset, &r.effects.target);
    if (!append_new(list, instruction(&r, bytes + offset)))
      Py_CLEAR(list);
    offset += r.decoded.length;
  }
  PyBuffer_Release(&code);
  return list ? TUPLE(NULL, list, PyLong_FromSize_t(offset)) : NULL;
}

PyMethodDef instruction_functions[] = {
    {"decode_instructions", decode_instructions, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
