// Answers questions about LLVM's instruction sets, for the decoder's generator and its checks.
//
//   disassembler describe TRIPLE            opcodes, registers and register classes, as JSON
//   disassembler decode TRIPLE SLOT [ATTR]  code on standard input, records on standard output
//   disassembler print TRIPLE SYNTAX        records on standard input, a line of text for each
//
// `decode` reads one instruction from each SLOT bytes, or with a SLOT of 0 sweeps the input. ATTR
// replaces the default of every feature. A record is a Header and then an int64 for each operand.
#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/TargetSelect.h>

using namespace llvm;

namespace {

struct Header {
  uint16_t opcode;
  uint8_t length; // 0 for bytes that are no instruction
  uint8_t operand_count;
  uint32_t register_operands;
};

struct Machine {
  Triple triple;
  const Target *target;
  std::unique_ptr<MCRegisterInfo> registers;
  std::unique_ptr<MCAsmInfo> assembly;
  std::unique_ptr<MCInstrInfo> opcodes;
  std::unique_ptr<MCSubtargetInfo> subtarget;

  Machine(const char *name, const char *features) : triple(name) {
    std::string error;
    target = TargetRegistry::lookupTarget(triple, error);
    if (!target)
      report_fatal_error(Twine(error), false);
    registers.reset(target->createMCRegInfo(triple));
    assembly.reset(target->createMCAsmInfo(*registers, triple, MCTargetOptions()));
    opcodes.reset(target->createMCInstrInfo());
    if (!features)
      features = triple.isAArch64() ? "+all" : "";
    subtarget.reset(target->createMCSubtargetInfo(triple, "", features));
  }
};

template <typename Registers>
void write_registers(json::OStream &out, const char *key, const Registers &registers) {
  out.attributeArray(key, [&] {
    for (unsigned number : registers)
      out.value(number);
  });
}

void describe_opcode(json::OStream &out, const Machine &machine, unsigned opcode) {
  const MCInstrDesc &info = machine.opcodes->get(opcode);
  out.attribute("name", machine.opcodes->getName(opcode));
  out.attribute("definitions", info.getNumDefs());
  out.attribute("loads", info.mayLoad());
  out.attribute("stores", info.mayStore());
  write_registers(out, "implicit_reads", info.implicit_uses());
  write_registers(out, "implicit_writes", info.implicit_defs());
  out.attributeArray("classes", [&] {
    for (const MCOperandInfo &operand : info.operands())
      out.value(operand.RegClass);
  });
  out.attributeArray("ties", [&] {
    for (unsigned i = 0; i < info.getNumOperands(); i++)
      out.value(info.getOperandConstraint(i, MCOI::TIED_TO));
  });
}

void describe(const Machine &machine) {
  const MCRegisterInfo &registers = *machine.registers;
  json::OStream out(outs());
  out.objectBegin();
  out.attributeArray("opcodes", [&] {
    for (unsigned opcode = 0; opcode < machine.opcodes->getNumOpcodes(); opcode++)
      out.object([&] { describe_opcode(out, machine, opcode); });
  });
  out.attributeArray("registers", [&] {
    for (unsigned number = 0; number < registers.getNumRegs(); number++)
      out.object([&] {
        out.attribute("name", registers.getName(number));
        if (number)
          write_registers(out, "parts", registers.subregs_inclusive(number));
      });
  });
  out.attributeArray("classes", [&] {
    for (const MCRegisterClass &group : registers.regclasses())
      out.object([&] {
        out.attribute("name", registers.getRegClassName(&group));
        write_registers(out, "members", group);
      });
  });
  out.attributeObject("features", [&] {
    auto features = machine.subtarget->getAllProcessorFeatures();
    for (const SubtargetFeatureKV &feature : features)
      out.attributeArray(feature.Key, [&] {
        for (const SubtargetFeatureKV &implied : features)
          if (feature.Implies.getAsBitset()[implied.Value])
            out.value(implied.Key);
      });
  });
  out.objectEnd();
}

void write_record(const MCInst &instruction, uint64_t length) {
  Header header = {uint16_t(instruction.getOpcode()), uint8_t(length), 0, 0};
  SmallVector<int64_t, 16> values;
  for (const MCOperand &operand : instruction) {
    header.register_operands |= uint32_t(operand.isReg()) << header.operand_count++;
    values.push_back(operand.isReg() ? operand.getReg().id() : operand.getImm());
  }
  outs().write(reinterpret_cast<const char *>(&header), sizeof header);
  outs().write(reinterpret_cast<const char *>(values.data()), values.size_in_bytes());
}

void decode(const Machine &machine, ArrayRef<uint8_t> code, size_t slot) {
  MCContext context(machine.triple, machine.assembly.get(), machine.registers.get(),
                    machine.subtarget.get());
  std::unique_ptr<MCDisassembler> disassembler(
      machine.target->createMCDisassembler(*machine.subtarget, context));
  while (!code.empty()) {
    MCInst instruction;
    uint64_t length;
    ArrayRef<uint8_t> window = slot ? code.take_front(slot) : code;
    // An encoding that is valid but unpredictable ("soft fail") counts as an instruction.
    if (!disassembler->getInstruction(instruction, length, window, 0, nulls())) {
      instruction = MCInst();
      length = 0;
    }
    write_record(instruction, length);
    size_t step = slot ? slot : length ? length : machine.triple.isAArch64() ? 4 : 1;
    code = code.drop_front(std::min(step, code.size()));
  }
}

void print(const Machine &machine, ArrayRef<uint8_t> records, unsigned syntax) {
  std::unique_ptr<MCInstPrinter> printer(machine.target->createMCInstPrinter(
      machine.triple, syntax, *machine.assembly, *machine.opcodes, *machine.registers));
  printer->applyTargetSpecificCLOption("no-aliases");
  auto take = [&](auto &value) {
    memcpy(&value, records.data(), sizeof value);
    records = records.drop_front(sizeof value);
  };
  while (!records.empty()) {
    Header header;
    take(header);
    MCInst instruction;
    instruction.setOpcode(header.opcode);
    for (unsigned i = 0; i < header.operand_count; i++) {
      int64_t value;
      take(value);
      instruction.addOperand(header.register_operands >> i & 1 ? MCOperand::createReg(value)
                                                               : MCOperand::createImm(value));
    }
    std::string text;
    raw_string_ostream stream(text);
    printer->printInst(&instruction, 0, "", *machine.subtarget, stream);
    std::replace(text.begin(), text.end(), '\n', ' ');
    outs() << text << '\n';
  }
}

} // namespace

int main(int argc, char **argv) {
  StringRef command = argc > 2 ? argv[1] : "";
  if (command != "describe" && !(argc > 3 && (command == "decode" || command == "print"))) {
    errs() << "usage: disassembler describe|decode|print TRIPLE [SLOT|SYNTAX] [ATTR]\n";
    return 2;
  }
  InitializeAllTargetInfos();
  InitializeAllTargetMCs();
  InitializeAllDisassemblers();
  Machine machine(argv[2], argc > 4 ? argv[4] : nullptr);
  if (command == "describe") {
    describe(machine);
    return 0;
  }
  auto input = cantFail(errorOrToExpected(MemoryBuffer::getSTDIN()));
  ArrayRef<uint8_t> bytes = arrayRefFromStringRef(input->getBuffer());
  if (command == "decode")
    decode(machine, bytes, atoi(argv[3]));
  else
    print(machine, bytes, atoi(argv[3]));
}
